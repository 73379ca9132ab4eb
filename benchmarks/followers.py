"""Print the tables of docs/follower.md and docs/people.md.

    python benchmarks/followers.py pilots|people|parts [NAME ...]

Runs and results are kept in --out, so a second call only prints.
"""

import argparse
import json
from pathlib import Path

import tracking
from tracking.tasks.scores import Score

AWKWARD = ["corridors", "forest", "pacing"]
TESTS = {name: {"level": name} for name in ("open", "blocks", "clutter", "dense", "crowd")}
TESTS |= {"clutter --noisy": {"level": "clutter", "noisy": True}, "awkward": {"level": AWKWARD}}
TESTS |= {"team": {"level": "team"}}
USUAL = list(TESTS)[:-1]
DETECTOR = {"misses": 0.15, "jitter": 0.08, "false_boxes": 0.1, "depth_range": 10}
CROWDS = {  # a test, and the changes to it
    "team": ("team", {}),
    "bright clothes": ("crowd", {}),
    "real clothes": ("crowd", {"scenes.clothes": "real"}),
    "no colour": ("crowd", {"perception.clothes": False}),
    "a detector": ("crowd", {"sensor": DETECTOR}),
}

UNFILTERED = {"control.safety_filter": False, "follow.blind_penalty": 0.2}
PARTS = {  # what a short run of `pretrained` goes without
    "nothing": {},
    "filter": UNFILTERED,
    "filter and map": UNFILTERED | {"perception.unknown_places": False},
    "noise": {"noisy": False},
    "awkward levels": {"scenes.levels": ["dense", "crowd", "clutter"]},
}
SHORT = {"training.epochs": 40, "scenes.training": 2000, "scenes.validation": 8}


def trained(folder: Path, config: object) -> Path:
    tracking.train(config, out=folder, resume=folder.exists(), progress=False)
    return folder


def row(
    name: str, policy: object, changes: dict, tests: list[str], episodes: int, out: Path
) -> None:
    cells = []
    for test in tests:
        if not (file := out / name / test / "summary.json").exists():
            options = TESTS[test] | {"episodes": episodes, "out": file.parent, "progress": False}
            tracking.evaluate(policy, changes, **options)
        summary = json.loads(file.read_bytes())
        shown = {"success": Score("", 3), "reward_percent": Score("", 1)}
        cells += [
            "<br>".join(it.cell(summary[k], *summary["intervals"][k]) for k, it in shown.items())
        ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def pilots(names: list[str], out: Path) -> None:
    print(f"| | {' | '.join(USUAL)} |")
    for name in names or ["pretrained", "planner", "ppo", "dqn", "pid"]:
        policy = trained(out / "runs" / name, {"agent": name}) if name in ("ppo", "dqn") else name
        row(name, policy, {}, USUAL, 1000, out)


def people(names: list[str], out: Path) -> None:
    print("| | Success | Wrong person | Reward % |")
    for name in names or CROWDS:
        test, changes = CROWDS[name]
        options = TESTS[test] | {"episodes": 500, "out": out / "people" / name, "progress": False}
        summary = tracking.evaluate("pretrained", changes, **options).summary
        shown = {"success": 3, "wrong_person": 3, "reward_percent": 1}
        cells = (Score("", n).cell(summary[k], *summary["intervals"][k]) for k, n in shown.items())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def parts(names: list[str], out: Path) -> None:
    tests = ["dense", "clutter --noisy", "awkward"]
    print(f"| Without | {' | '.join(tests)} |")
    for name in names or PARTS:
        run = trained(out / "runs" / name, ["pretrained", SHORT, PARTS[name]])
        row(name, run, {}, tests, 500, out)
        if name == "nothing":  # It only mends the track, so the same policy serves.
            row("search", run, {"perception.search": False}, tests, 500, out)


if __name__ == "__main__":
    tables = {"pilots": pilots, "people": people, "parts": parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("names", nargs="*", help="only these rows")
    parser.add_argument("--out", type=Path, default=Path("runs/followers"))
    options = parser.parse_args()
    tables[options.table](options.names, options.out)
