"""What a comparison found, and the files that say it."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agents.run import Run
from tracking.experiments import tables
from tracking.experiments.curves import learning_curves
from tracking.experiments.statistics import Estimate, difference, estimate, verdict
from tracking.experiments.tables import Table
from tracking.experiments.trials import Summary, Trial
from tracking.outputs import save
from tracking.plots import save_figure
from tracking.scores import HEADLINE, SCORES, conditions
from tracking.settings import Config


@dataclass(frozen=True, repr=False)
class Comparison:
    folder: Path
    config: Config  # the first combination's
    trials: dict[Trial, Summary]  # those that were trained and tested
    baselines: dict[str, Summary]
    failures: dict[str, str]  # why, by "label, seed N"

    @property
    def runs(self) -> dict[str, list[Run]]:
        """Each combination's, in the order of their seeds."""
        labels = dict.fromkeys(trial.label for trial in self.trials)
        return {label: [it.run for it in self.trials if it.label == label] for label in labels}

    def scores(self, label: str, key: str) -> np.ndarray:
        """One of summary.json's numbers, for each seed of a combination."""
        return np.array(
            [it[key] for trial, it in self.trials.items() if trial.label == label], float
        )

    def results(self) -> list[dict[str, Any]]:
        """The rows of results.csv."""
        rows = []
        for label in self.runs:
            found = {key: estimate(self.scores(label, key)) for key in SCORES}
            rows.append(self._row(label, len(self.runs[label]), found))
        for name, summary in self.baselines.items():
            found = {key: Estimate(summary[key], math.nan, math.nan) for key in SCORES}
            rows.append(self._row(name, 0, found))
        return rows

    def _row(self, pilot: str, seeds: int, found: dict[str, Estimate]) -> dict[str, Any]:
        test = next(iter(self.baselines.values()))
        row: dict[str, Any] = {"pilot": pilot, "seeds": seeds}
        for key, bounds in found.items():
            names = key, f"{key}_low", f"{key}_high"
            row |= zip(names, np.clip(bounds, 0, SCORES[key].most).tolist(), strict=True)
        row["trained_steps"] = self._budget if seeds else 0
        return row | {key: test[key] for key in ("backend", "scenes", "episodes", "steps")}

    @property
    def _budget(self) -> int:
        return self.config.training.epochs * self.config.training.epoch_steps

    def differences(self) -> list[dict[str, Any]]:
        """The rows of differences.csv: each combination minus each worse one and each baseline."""
        runs = self.runs
        ranked = sorted(runs, key=lambda it: -estimate(self.scores(it, HEADLINE)).value)
        pairs: list[tuple[str, str, bool]] = [
            (*it, True) for it in itertools.combinations(ranked, 2)
        ]
        pairs += [(*it, False) for it in itertools.product(ranked, self.baselines)]
        rows = []
        for (pilot, other, trained), key in itertools.product(pairs, SCORES):
            theirs = self.scores(other, key) if trained else self.baselines[other][key]
            gap = difference(self.scores(pilot, key), theirs)
            seeds = min(len(runs[pilot]), len(runs[other if trained else pilot]))
            rows.append(
                {"pilot": pilot, "minus": other, "score": key}
                | dict(zip(("difference", "low", "high"), map(float, gap), strict=True))
                | {"verdict": verdict(gap, seeds)}
            )
        return rows

    def tables(self) -> list[Table]:
        """The scores, then the leader against each other pilot."""
        test = conditions(next(iter(self.baselines.values())))
        scores = Table(
            f"Each run trained for {self._budget:,} steps. Tested on {test}. "
            "Interquartile means, with 95% intervals over training seeds.",
            ["Pilot", "Seeds", *(score.heading for score in SCORES.values())],
            [
                [row["pilot"], str(row["seeds"] or "-")]
                + [
                    it.cell(row[key], row[f"{key}_low"], row[f"{key}_high"])
                    for key, it in SCORES.items()
                ]
                for row in self.results()
            ],
            [f"Failed, and left out: {name}. {why}" for name, why in self.failures.items()],
        )
        if not (gaps := self.differences()):
            return [scores]
        leader, score = gaps[0]["pilot"], SCORES[HEADLINE]
        leads = [
            [row["minus"], score.cell(row["difference"], row["low"], row["high"]), row["verdict"]]
            for row in gaps
            if (row["pilot"], row["score"]) == (leader, HEADLINE)
        ]
        caption = f"{score.heading} of {leader}, minus that of each other pilot."
        return [scores, Table(caption, ["Minus", "Difference", "Verdict"], leads, [])]

    def _repr_markdown_(self) -> str:
        return "\n".join(map(tables.markdown, self.tables()))

    def save(self) -> None:
        each_run = [
            {"pilot": trial.label, "seed": trial.seed}
            | {key: summary[key] for key in SCORES}
            | {"training_seconds": trial.run.read_log("seconds")["seconds"][-1]}
            for trial, summary in self.trials.items()
        ]
        for name, text in {
            "results.csv": tables.csv_text(self.results()),
            "differences.csv": tables.csv_text(self.differences()),
            "runs.csv": tables.csv_text(each_run),
            "results.md": self._repr_markdown_(),
            "results.tex": "\n".join(map(tables.latex, self.tables())),
        }.items():
            save(self.folder / name, text.encode(errors="backslashreplace"))
        figure = learning_curves(self.runs)
        for kind in "png", "pdf":
            save_figure(figure, self.folder / f"curves.{kind}")
