"""Fly in Gazebo and in the built-in world, and print the tables of the docs.

    python benchmarks/through_gazebo.py scores [POLICY ...] [--episodes 200]
    python benchmarks/through_gazebo.py speed

Scores are kept in --out, so a second call only prints. `speed` wants an idle machine.
"""

import argparse
import json
import os
import statistics
import time
from pathlib import Path

import tracking
from tracking.evaluation.results import read_flights
from tracking.rules import Rules
from tracking.tasks.step import ENDINGS

ROUNDS = 3


def scores(policy: str, options: argparse.Namespace) -> None:
    """Both backends fly the same scenes, so the episodes that fail can be set side by side."""
    for backend, gazebo in ("builtin", None), ("gazebo", options.gazebo):
        folder = options.out / Path(policy).name / backend
        if not (folder / "summary.json").exists():
            tracking.evaluate(policy, episodes=options.episodes, gazebo=gazebo, out=folder)
        summary = json.loads((folder / "summary.json").read_bytes())
        cells = "{success:.3f} / {reward_percent:.1f} | {collision:.3f}".format(**summary)
        causes = ", ".join(f"{n} {cause}" for cause, n in summary["failures"].items() if n)
        print(f"| {policy} | {backend} | {cells} | {causes} | {Rules.of_summary(summary)} |")
        for episode, flight in enumerate(read_flights(folder)):
            if len(flight) < summary["steps"]:
                print(f"  episode {episode}: {ENDINGS[flight['end'][-1]]} at step {len(flight)}")


def steps_per_second(worlds: int, options: argparse.Namespace) -> float:
    """Of a whole `evaluate`, with Gazebo's start. Each world has a core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:worlds])  # Gazebo's processes inherit it.
    began = time.perf_counter()
    result = tracking.evaluate(
        "pretrained",
        {"gazebo.worlds": worlds},
        episodes=10,
        gazebo=options.gazebo,
        progress=False,
    )
    os.sched_setaffinity(0, cores)
    return sum(map(len, result.flights)) / (time.perf_counter() - began)


def speed(options: argparse.Namespace) -> None:
    tracking.evaluate("pretrained", episodes=1, steps=1, progress=False)  # Load the libraries.
    ratios = []
    for _ in range(ROUNDS):
        one, two = (steps_per_second(worlds, options) for worlds in (1, 2))
        ratios.append(two / one)
        print(f"One world: {one:.1f} steps/s. Two: {two:.1f}, or {two / one:.2f} times that.")
    print(f"The median ratio is {statistics.median(ratios):.2f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scores", "speed"])
    parser.add_argument("policies", nargs="*", default=["pretrained"])
    parser.add_argument("--gazebo", default=".gazebo")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--out", type=Path, default=Path("runs/gazebo"))
    options = parser.parse_args()
    if options.part == "speed":
        speed(options)
    else:
        for policy in options.policies:
            scores(policy, options)
