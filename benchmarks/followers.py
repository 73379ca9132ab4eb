"""Print the tables of docs/results.md.

    python benchmarks/followers.py wild|classic|limits|people [PILOT ...]

Runs and results are kept in --out, so a second call only prints.
"""

import argparse
import json
from pathlib import Path

import tracking
from tracking.rules import rules_of
from tracking.tasks.scores import Score

WILD = ["jog", "hide", "park", "indoor", "team"]
ARDUCOPTER, UNFILTERED = {"vehicle": "arducopter"}, {"control.safety_filter": False}
TESTS = {  # by their rules: each one's levels, and its changes
    "wild": {level: (level, {}) for level in WILD}
    | {"all five, noisy": (WILD, {"noisy": True}), "dense, arducopter": ("dense", ARDUCOPTER)},
    "classic": {level: (level, {}) for level in ("open", "blocks", "clutter", "dense", "crowd")}
    | {"clutter, noisy": ("clutter", {"noisy": True}), "dense, arducopter": ("dense", ARDUCOPTER)}
    | {"awkward": (["corridors", "forest", "pacing"], {})},
}
LIMITS = {  # by the wild rules
    "2 m/s": ("clutter", {"control.max_speed": 2}),
    "standoff 3 m": ("park", {"follow.standoff": 3}),
    "standoff 7 m": ("clutter", {"follow.standoff": 7}),
    "held at 1.5 m": ("indoor", {"control.height": 1.5}),
    "px4": ("jog", {"vehicle": "px4"}),
    "no filter": (WILD, UNFILTERED),
    "no filter, corridors": ("corridors", UNFILTERED),
    "among people at 2 m": ("crowd", {"control.height": 2}),
}
DETECTOR = {"misses": 0.15, "jitter": 0.08, "false_boxes": 0.1, "depth_range": 10}
CROWDS = {  # a test, and the changes to it
    "team": ("team", {}),
    "bright clothes": ("crowd", {}),
    "real clothes": ("crowd", {"scenes.clothes": "real"}),
    "no colour": ("crowd", {"perception.clothes": False}),
    "a detector": ("crowd", {"sensor": DETECTOR}),
}

COLUMNS = {
    "success": 3,
    "collision": 3,
    "wrong_person": 3,
    "reward_percent": 1,
    "filtered_percent": 0,
}


def table(policy: str, rules: str, tests: dict, options: argparse.Namespace) -> None:
    flown: object = policy
    if policy in ("ppo", "dqn"):
        flown = options.out / "runs" / rules / policy
        tracking.train(rules, agent=policy, out=flown, resume=flown.exists(), progress=False)
    print(f"| {policy} | {' | '.join(COLUMNS)} | failures | flown by |")
    for name, (levels, changes) in tests.items():
        if not (file := options.out / policy / options.table / name / "summary.json").exists():
            more = {"episodes": options.episodes, "out": file.parent, "progress": False}
            tracking.evaluate(flown, [rules, changes], level=levels, **more)
        summary = json.loads(file.read_bytes())
        cells = [Score("", decimals).cell(summary.get(key)) for key, decimals in COLUMNS.items()]
        failures = ", ".join(f"{n} {cause}" for cause, n in summary["failures"].items() if n)
        flown_by = rules_of(tracking.load(flown, [rules, changes]).config)
        print(f"| {name} | {' | '.join(cells)} | {failures} | {flown_by} |", flush=True)


if __name__ == "__main__":
    tables = {rules: (rules, tests) for rules, tests in TESTS.items()}
    tables |= {"limits": ("wild", LIMITS), "people": ("classic", CROWDS)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("pilots", nargs="*", default=["pretrained"], help="ppo and dqn are trained")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path("runs/followers"))
    options = parser.parse_args()
    for pilot in options.pilots:
        table(pilot, *tables[options.table], options)
