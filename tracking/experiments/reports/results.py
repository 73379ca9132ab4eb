"""What a comparison found, and the files that say it."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from agents.runs.run import Run
from tracking.config.schema import Config
from tracking.envs.scenes import evaluation_scene
from tracking.evaluation.results import read_flights
from tracking.experiments.curves import learning_curves
from tracking.experiments.reports import tables
from tracking.experiments.reports.layout import ledger_of
from tracking.experiments.reports.tables import Table
from tracking.experiments.statistics import Estimate, difference, estimate, verdict
from tracking.experiments.trials import Summary, Trial
from tracking.pictures.paths import MAPS, paths_chart
from tracking.pictures.plots import KINDS, figure_bytes
from tracking.rules import Rules, level_notes, title_and_labels
from tracking.tasks.scores import Score, conditions, scores_named


@dataclass(frozen=True, repr=False)
class Comparison:
    folder: Path
    config: Config  # the test's
    trials: dict[Trial, Summary]  # those that were trained and tested
    baselines: dict[str, Summary]
    failures: dict[str, str]  # why, by "label, seed N"

    @property
    def runs(self) -> dict[str, list[Run]]:
        """Each combination's, in the order of their seeds."""
        labels = dict.fromkeys(trial.label for trial in self.trials)
        return {label: [it.run for it in self.trials if it.label == label] for label in labels}

    @property
    def _scores(self) -> dict[str, Score]:
        return scores_named(self.config.task_class.scores)

    @property
    def _test(self) -> Summary:
        """Any summary tells what all have flown."""
        return next(iter(self.baselines.values()))

    @property
    def _headline(self) -> str:
        return self.config.task_class.tabulated[-1]

    def _rules(self, pilot: str, trained: bool = True) -> Rules:
        """Those of its test. A combination keeps its own limits, camera, vehicle and filter."""
        if not trained:
            return Rules.of_summary(self.baselines[pilot])
        return Rules.of_summary(
            next(it for trial, it in self.trials.items() if trial.label == pilot)
        )

    def scores(self, label: str, key: str) -> np.ndarray:
        """One of summary.json's numbers, for each seed of a combination that has it."""
        found = np.array(
            [it[key] for trial, it in self.trials.items() if trial.label == label], float
        )
        known = found[~np.isnan(found)]
        return known if len(known) else found[:1]

    def results(self) -> list[dict[str, Any]]:
        """The rows of results.csv."""
        rows = []
        for label in self.runs:
            found = {key: estimate(self.scores(label, key)) for key in self._scores}
            rows.append(self._row(label, len(self.runs[label]), found))
        for name, summary in self.baselines.items():
            found = {key: Estimate(summary[key], math.nan, math.nan) for key in self._scores}
            rows.append(self._row(name, 0, found))
        return rows

    def _row(self, pilot: str, seeds: int, found: dict[str, Estimate]) -> dict[str, Any]:
        row: dict[str, Any] = {"pilot": pilot, "seeds": seeds}
        for key, bounds in found.items():
            values = np.clip(np.array(bounds, float), *self._scores[key].bounds).tolist()
            row |= zip((key, f"{key}_low", f"{key}_high"), values, strict=True)
        row["trained_steps"] = self._budget if seeds else 0
        row |= {key: self._test[key] for key in ("backend", "scenes", "episodes", "steps")}
        return row | _rule_cells(self._rules(pilot, seeds > 0))

    @property
    def _budget(self) -> int:
        return self.config.training.epochs * self.config.training.epoch_steps

    def differences(self) -> list[dict[str, Any]]:
        """The rows of differences.csv: each combination minus each worse one and each baseline."""
        ranked = sorted(self.runs, key=lambda it: -estimate(self.scores(it, self._headline)).value)
        pairs: list[tuple[str, str, bool]] = [
            (*it, True) for it in itertools.combinations(ranked, 2)
        ]
        pairs += [(*it, False) for it in itertools.product(ranked, self.baselines)]
        rows = []
        for (pilot, other, trained), key in itertools.product(pairs, self._scores):
            ours = self.scores(pilot, key)
            theirs = self.scores(other, key) if trained else self.baselines[other][key]
            if theirs is None or np.isnan(np.append(ours, theirs)).any():
                continue
            is_share = self._scores[key].bounds == (0, 1)
            gap = difference(ours, theirs, grain=is_share / self._test["episodes"])
            seeds = min(len(ours), len(theirs)) if trained else len(ours)
            rows.append(
                {"pilot": pilot, "minus": other, "score": key}
                | dict(zip(("difference", "low", "high"), map(float, gap), strict=True))
                | {"verdict": verdict(gap, seeds)}
                | _rule_cells(self._rules(pilot))
                | _rule_cells(self._rules(other, trained), "minus_")
            )
        return rows

    def tables(self) -> list[Table]:
        """The scores, then the leader against each other pilot."""
        test = conditions(self._test)
        shown = {key: self._scores[key] for key in self.config.task_class.tabulated}
        scores = Table(
            f"Each run trained for {self._budget:,} steps. Tested on {test}. "
            "Interquartile means, with 95% intervals over training seeds.",
            ["Pilot", "Seeds", *(score.heading for score in shown.values())],
            [
                [row["pilot"], str(row["seeds"] or "-")]
                + [
                    it.cell(row[key], row[f"{key}_low"], row[f"{key}_high"])
                    for key, it in shown.items()
                ]
                for row in self.results()
            ],
            [f"Failed, and left out: {name}. {why}" for name, why in self.failures.items()]
            + level_notes(self.config),
        )
        rules = [self._rules(label) for label in self.runs]
        rules += [self._rules(name, trained=False) for name in self.baselines]
        scores = tables.with_rules(scores, rules)
        if not (gaps := self.differences()):
            return [scores]
        leader, score = gaps[0]["pilot"], self._scores[self._headline]
        leads = [row for row in gaps if (row["pilot"], row["score"]) == (leader, self._headline)]
        differences = Table(
            f"{score.heading} of {leader}, minus that of each other pilot.",
            ["Minus", "Difference", "Verdict"],
            [
                [it["minus"], score.cell(it["difference"], it["low"], it["high"]), it["verdict"]]
                for it in leads
            ],
            [f"{leader} flew by the {self._rules(leader)}."],
        )
        rules = [self._rules(it["minus"], it["minus"] in self.runs) for it in leads]
        return [scores, tables.with_rules(differences, rules)]

    def _repr_markdown_(self) -> str:
        return "\n".join(map(tables.markdown, self.tables()))

    def save(self) -> None:
        each_run = [
            {"pilot": trial.label, "seed": trial.seed}
            | {key: summary[key] for key in self._scores}
            | {"training_seconds": trial.run.read_log("seconds")["seconds"][-1]}
            | _rule_cells(Rules.of_summary(summary))
            for trial, summary in self.trials.items()
        ]
        shown = self.tables()
        texts = {
            "differences.csv": tables.csv_text(self.differences()),
            "runs.csv": tables.csv_text(each_run),
            "results.md": "\n".join(map(tables.markdown, shown)),
            "results.tex": "\n".join(map(tables.latex, shown)),
            "results.csv": tables.csv_text(self.results()),
        }
        figures = {"curves": learning_curves(self.runs, self.config.task_class.curves)}
        if self.config.task_class.chart == "paths":
            figures["paths"] = self._paths()
        files = {
            f"{it}.{kind}": figure_bytes(figures[it], kind) for it in figures for kind in KINDS
        }
        files |= {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
        ledger = ledger_of(self.folder)
        ledger.replace(files, ledger.names())

    def _paths(self) -> Figure:
        """Each combination's first seed, on the first scenes."""
        firsts = {it.label: it.test_folder for it in reversed(self.trials)}
        count = min(MAPS, self._test["episodes"])
        scenes = [evaluation_scene(self.config, episode) for episode in range(count)]
        shared, labels = title_and_labels([*self.runs], [self._rules(it) for it in self.runs])
        flights = [read_flights(firsts[label]) for label in self.runs]
        title = f"On {conditions(self._test)}\n{shared}"
        return paths_chart(title, scenes, dict(zip(labels, flights, strict=True)), self.config)


def _rule_cells(rules: Rules, prefix: str = "") -> dict[str, Any]:
    """The columns that a CSV file has for them."""
    return {
        f"{prefix}rule_set": rules.rule_set,
        f"{prefix}rule_changes": " ".join(rules.changes),
        f"{prefix}safety_filter": rules.filter_state,
    }
