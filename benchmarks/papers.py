"""Train what docs/results.md reports, and set each paper's claims beside the results.

    python benchmarks/papers.py tracking|escape|revise-q|choices

Finished runs are kept in --out, so a second call only prints.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

import tracking
from tracking.cli.report import print_table
from tracking.experiments.reports.results import Comparison
from tracking.experiments.statistics import difference, interquartile_mean, verdict
from tracking.pictures.plots import CURVES

# What two cores can afford, in place of the published sizes.
SMALL_NETWORK = {"convolutions": [[16, 4, 4], [32, 3, 2]], "layers": [128]}
SMALL_ESCAPE = {"pixels.size": 28, "training.validate_every": 20} | dict.fromkeys(
    ("dqn", "ppo", "sac"), SMALL_NETWORK
)
SMALL_REACH = {
    "observation": "vector",
    "perception.unknown_places": False,
    "training": {"batch_size": 40, "validate_every": 20},
    "dqn": {"layers": [128, 128]},
}


def compare(out: Path, *arguments, **options) -> Comparison:
    comparison = tracking.compare(*arguments, out=out, **options)
    for table in comparison.tables():
        print_table(table)
    return comparison


def claim(text: str, first: np.ndarray, second: np.ndarray) -> None:
    """That `first` is the higher."""
    gap, sides = difference(first, second), map(interquartile_mean, (first, second))
    print("{}: {:.4g} against {:.4g},".format(text, *sides), end=" ")
    print("difference {:.3g} [{:.3g}, {:.3g}]:".format(*gap), verdict(gap, len(first)))


def logged(found: Comparison, label: str, column: str, first: int, last: int) -> np.ndarray:
    """Each seed's mean over these epochs."""
    logs = (run.read_log()[column] for run in found.runs[label])
    return np.array([np.nanmean(log[first - 1 : last]) for log in logs])


def main_paper(out: Path, seeds: int) -> None:
    found = compare(out, "tracking-paper", agent=["dqn", "ppo"], seeds=seeds)
    for text, column, epochs, sides in [
        ("DQN's mean leads early", "reward_mean", (1, 400), ("dqn", "ppo")),
        ("DQN's maximum leads early", "reward_max", (1, 400), ("dqn", "ppo")),
        ("PPO's maximum leads later", "reward_max", (401, 2000), ("ppo", "dqn")),
        *((f"{it} at the end", it, (1901, 2000), ("dqn", "ppo")) for it in CURVES),
    ]:
        claim(text, *(logged(found, side, column, *epochs) for side in sides))
    claim("DQN tests better", *(found.scores(it, "reward_percent") for it in ("dqn", "ppo")))


def escape(out: Path, seeds: int) -> None:
    agents = ["sac", "nature-dqn", "ppo"]
    found = compare(out, ["escape-paper", SMALL_ESCAPE], agent=agents, seeds=seeds)
    for pair in itertools.combinations(agents, 2):
        text = " before ".join(pair)
        claim(f"{text}, training", *(logged(found, it, "reward_mean", 151, 200) for it in pair))
        for key in "episode_reward", "success":
            claim(f"{text}, {key}", *(found.scores(it, key) for it in pair))


def revise_q(out: Path, seeds: int) -> None:
    agents = ["nature-dqn", "dueling-dqn", "mb-dqn", "rq-dqn"]
    found = compare(out, ["revise-q-paper", SMALL_REACH], agent=agents, seeds=seeds)
    for original in agents[:2]:
        theirs, ours = (found.scores(it, "reward_per_step") for it in (original, "rq-dqn"))
        claim(f"Revise-Q above {original}", ours, theirs)
        claim(f"Revise-Q 25% above {original}", ours, theirs + abs(theirs) / 4)
    pair = "rq-dqn", "dueling-dqn"
    claim("Revise-Q's variance is larger", *(found.scores(it, "q_variance") for it in pair))
    claim("Revise-Q's mean Q is smaller", *(found.scores(it, "q_mean") for it in pair[::-1]))
    pair = "mb-dqn", "dueling-dqn"
    claim("Multi-Branch learns sooner", *(logged(found, it, "reward_mean", 1, 50) for it in pair))


def choices(out: Path, seeds: int) -> None:
    """One published choice at a time, in the task's defaults."""
    brief = {"training.epochs": 6, "scenes.training": 2000}
    published = {"escape.shaped": False, "ppo.reward_scale": 0.01, "ppo.discount": 0.99}
    configs = {"default": {}, "published reward": published}
    compare(out / "escape", brief, configs=configs, task="escape", seeds=seeds)
    configs = {
        "default": {},
        "published reward": {"reach.shaped": False, "dqn.reward_scale": 1, "dqn.discount": 0.99},
        "published rate": {"dqn.learning_rate": 3e-6, "dqn.final_learning_rate": 3e-6},
    }
    compare(out / "reach", brief, configs=configs, task="reach", agent="dqn", seeds=seeds)


if __name__ == "__main__":
    studies = {"tracking": main_paper, "escape": escape, "revise-q": revise_q, "choices": choices}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, help="default: runs/STUDY-paper")
    options = parser.parse_args()
    studies[options.study](options.out or Path("runs", f"{options.study}-paper"), options.seeds)
