"""Print the table of docs/performance.md. Run it on an idle machine: `make bench`.

python benchmarks/speed.py [PART ...]
"""

import argparse
import functools
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import calls
import numpy as np
import simulator

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / ".venv-peers" / "bin" / "python"
SEEDS = 0, 1, 2
HURRIED = {  # Both sides get these. They reach 0.9 sooner than the defaults, which aim higher.
    "ppo": ["ppo.learning_rate=0.003", "ppo.rollout=8", "ppo.passes=5"],
    "dqn": ["dqn.exploration=0.03"],
}
PEER_NAMES = {"sb3": "Stable-Baselines3", "sbx": "SBX"}
# Of race_search.py's candidates: the quickest, or the longest if none arrived.
PEERS_BEST = {"ppo": {"sb3": 4, "sbx": 4}, "dqn": {"sb3": 2, "sbx": 2}}

Row = tuple[str, str, str, str]  # the work, our figure, what it is set beside, and their ratio


def run(python: str | Path, script: str, *arguments: object) -> Any:
    """What the script printed last."""
    command = [python, HERE / script, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(HERE.parent)}
    printed = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(next(it for it in printed.stdout.splitlines()[::-1] if it.startswith("{")))


def rendering() -> Iterator[Row]:
    micros = {name: 1e6 * seconds for name, seconds in run(PEERS, "renderers.py").items()}
    ours, fill = micros.pop("ours"), micros.pop("fill")
    peers = ", ".join(f"{name} {value:,.0f} µs" for name, value in micros.items())
    gain = f"{min(micros.values()) / ours:.0f} times as fast as the faster"
    yield "Depth and segmentation, one frame", f"{ours:.1f} µs", peers, gain
    yield "The same", "", f"Filling the arrays, {fill:.1f} µs", f"{ours / fill:.1f} times as long"


def scaling() -> Iterator[Row]:
    found = simulator.measure(rounds=11)
    threads, processes = found["two threads"], found["two processes"]
    yield "Simulation with perception, one core", f"{found['one core']:,.0f} steps/s", "", ""
    gains = f"{threads:.2f} times", f"Two processes, {processes:.2f} times"
    yield "On two threads", *gains, f"{threads / processes:.0%} of that"
    yield (
        "The same, while another program holds a core",
        "",
        "",
        f"{found['one core busy']:.2f} times one thread",
    )
    yield "Ten times the obstacles", "", "", f"{1 / found['obstacles']:.1f} times the cost"
    yield "By the wild rules, on four of their levels", "", "", f"{found['wild']:.2f} times as fast"
    gain = found["wild"] / found["wild obstacles"]
    yield "The same, with ten times the obstacles", "", "", f"{gain:.1f} times the cost"
    gain = found["crowd"] / found["wild people"]
    yield "The same among 12 people, with ten times as many", "", "", f"{gain:.1f} times the cost"
    yield "Ten times the worlds", "", "", f"{1 / found['worlds']:.2f} times the cost of each"


def seconds_of(race: dict) -> float:
    return race["seconds"] if race["arrived"] else math.inf


def times(races: list[dict]) -> str:
    each = [*map(seconds_of, races)]
    shown = [f"{it:.0f}" if it < math.inf else "never" for it in (statistics.median(each), *each)]
    return f"{shown[0]}{' s' * shown[0].isdigit()} ({', '.join(shown[1:])})"


def phases(race: dict) -> str:
    first, second = race["starting"], race["simulating"]
    rest = race["seconds"] - first - second
    return f"{first:.1f} + {second:.1f} + {rest:.1f} s, {race['epochs']} epochs"


def race(who: str, agent: str, level: str, seed: int, *changes: str) -> dict:
    python = sys.executable if who == "ours" else PEERS
    return run(python, "race.py", who, agent, level, seed, time.time(), *changes)


def contest(work: str, agent: str, level: str, racers: dict[str, list[str]]) -> Iterator[Row]:
    """`racers` has each one's changes to our defaults. They take turns, seed by seed."""
    rounds = [[race(who, agent, level, seed, *racers[who]) for who in racers] for seed in SEEDS]
    races = dict(zip(racers, map(list, zip(*rounds, strict=True)), strict=True))
    ours = races.pop("ours")
    own, *others = (sorted(it, key=seconds_of)[len(it) // 2] for it in (ours, *races.values()))
    best = min(others, key=lambda it: (seconds_of(it), it["seconds"]))
    # A peer that never arrives would need longer than its whole run.
    gain = f"{'' if best['arrived'] else 'over '}{best['seconds'] / seconds_of(own):.1f}"
    peers = "; ".join(f"{PEER_NAMES[who]}, {times(it)}" for who, it in races.items())
    yield work, times(ours), peers, f"{gain} times as fast"
    yield "Starting + simulating + learning", phases(own), phases(best), ""


def sprint() -> Iterator[Row]:
    for agent, changes in HURRIED.items():
        work = f"{agent.upper()} in a hurry, to 0.9 on `clutter`"
        yield from contest(work, agent, "clutter", {"ours": changes, "sb3": changes})


def learning(agent: str) -> Iterator[Row]:
    from race import GOALS
    from race_search import changes

    racers = {who: changes(agent, number) for who, number in PEERS_BEST[agent].items()}
    work = f"Default {agent.upper()}, to {GOALS['dense'][agent]} on `dense`"
    yield from contest(work, agent, "dense", {"ours": [], **racers})


def latency() -> Iterator[Row]:
    import tracking
    from unreal_blocks.builtin.world import BuiltinWorld
    from unreal_blocks.camera import Camera
    from unreal_blocks.levels import draw_scene
    from unreal_blocks.world import Command

    def step_times(camera: Camera, steps: int) -> np.ndarray:
        world = BuiltinWorld(1, camera, 0.25)
        world.reset([0], [draw_scene("clutter")], [0])
        pilot, seconds = tracking.Follower("pretrained", world.sense()[1].target_box[0]), []
        for _ in range(steps):
            frames, _ = world.sense(colour=True)
            given = {name: values[0] for name, values in vars(frames.drone).items()}
            given |= {"camera_position": frames.position[0], "camera_rotation": frames.rotation[0]}
            given |= {name: getattr(frames, name)[0] for name in ("depth", "people", "colour")}
            began = time.perf_counter()
            command = pilot.step(**given)
            seconds.append(time.perf_counter() - began)
            world.step(Command(np.array([command[:3]]), np.array(command[3:])))
        return np.percentile(seconds, (50, 99)) * 1000

    (median, slow), (large, _) = step_times(Camera(), 500), step_times(Camera(1280, 720), 100)
    yield "`Follower.step`", f"{median:.2f} ms; {slow:.2f} at the 99th percentile", "", ""
    yield "At 1280 x 720", f"{large:.2f} ms", "", f"{large / median:.0f} times as long"

    def start(*arguments: str) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - began

    pairs = [(start("-m", "tracking", "--help"), start("-c", "")) for _ in range(9)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    yield (
        "`--help`",
        f"{ours:.2f} s",
        f"A bare Python, {bare:.2f} s",
        f"{ours / bare:.0f} times as long",
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rendering, scaling, latency, sprint)}
    parts |= {part.__name__: part for part in (calls.commands, calls.environments)}
    parts |= {agent: functools.partial(learning, agent) for agent in ("ppo", "dqn")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; default: all")
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    print("| Work | Ours | Beside | |\n|---|---|---|---|")
    for name in chosen:
        for row in parts[name]():
            print(f"| {' | '.join(row)} |", flush=True)
