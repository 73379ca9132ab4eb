"""How long all that users call takes, on a small and a large input. See speed.py.

The inputs are levels and seeds that no speed was tuned on.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import gymnasium
import numpy as np

import tracking

Row = tuple[str, str, str, str]  # the call, on a small input, on a large one, and a ratio

TINY = "--set scenes.training=16 --set scenes.validation=8 --set training.epoch_steps=4096"
TEST = "--level forest --seed 5"
COMMANDS = {  # in an order in which each has what it needs
    "`train`: one small epoch; the default run": (
        f"train {TINY} --epochs 1 --out small",
        "train --seed 5 --out large",
    ),
    "`evaluate pretrained`: 1 episode; 1,000": (
        f"evaluate pretrained {TEST} --episodes 1",
        f"evaluate pretrained {TEST} --episodes 1000",
    ),
    "`evaluate` of a run: 1 episode; 1,000": (
        f"evaluate large {TEST} --episodes 1",
        f"evaluate large {TEST} --episodes 1000",
    ),
    "`evaluate planner`: 1 episode; 100": (
        f"evaluate planner {TEST} --episodes 1",
        f"evaluate planner {TEST}",
    ),
    "`watch`: 10 steps; 500": (
        f"watch pretrained {TEST} --steps 10",
        f"watch pretrained {TEST}",
    ),
    "`watch --view chase --size 720`: 10 steps; 100": (
        f"watch pretrained {TEST} --view chase --size 720 --steps 10 --out a.mp4",
        f"watch pretrained {TEST} --view chase --size 720 --steps 100 --out a.mp4",
    ),
    "`plot`: one run; 50, with all terms": (
        "plot small",
        f"plot {' large' * 50} --show reward --show terms",
    ),
    "`export`: the small run; the default one": ("export small", "export large"),
    "`demo`: one small epoch; the default": (f"demo {TINY} --epochs 1", "demo --seed 5"),
    "`compare`: 1 small run; 6": (
        f"compare {TINY} --epochs 1 --episodes 8 --seeds 1",
        f"compare {TINY} --epochs 1 --episodes 8 --seeds 3 --agent ppo --agent dqn",
    ),
}


def command_seconds(line: str, folder: str, **variables: str) -> float:
    began, command = time.perf_counter(), [sys.executable, "-m", "tracking", *line.split()]
    subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    return time.perf_counter() - began


def commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        first = f"watch pretrained {TEST} --steps 10"
        cold, warm = (command_seconds(first, folder, NUMBA_CACHE_DIR=folder) for _ in range(2))
        yield "The first `watch`; the second", f"{cold:.1f} s", f"{warm:.1f} s", ""
        command_seconds(f"{first} --view chase --view camera", folder)
        for pilot in "planner", "pretrained":  # So that no time below includes compiling.
            for episodes in 1, 8:
                command_seconds(f"evaluate {pilot} {TEST} --steps 2 --episodes {episodes}", folder)
        for name, lines in COMMANDS.items():
            small, large = (command_seconds(line, folder) for line in lines)
            yield name, f"{small:.1f} s", f"{large:.1f} s", f"{large / small:.1f} times as long"


def rate(step: Callable[[], object], size: int, seconds: float = 3.0) -> float:
    """Steps of single worlds in a second."""
    for _ in range(3):
        step()
    began, count = time.perf_counter(), 0
    while (spent := time.perf_counter() - began) < seconds:
        step()
        count += size
    return count / spent


def rates(name: str, small: float, large: float) -> Row:
    gain = f"{large / small:.2g} times as fast"
    return name, f"{small:,.0f} steps/s", f"{large:,.0f} steps/s", gain


def environments() -> Iterator[Row]:
    """Each hovers, so its episodes end and restart as the target walks away."""
    # Not at the top: simulator.py's processes import this file, and must load Numba themselves.
    from unreal_blocks.server.stand_in import StandIn

    options, many = {"config": {"scenes.training": 100}, "level": "forest", "seed": 5}, 256
    single = gymnasium.make("TrackingDrone/Follow-v0", **options)
    vector = gymnasium.make_vec("TrackingDrone/Follow-v0", many, **options)
    single.reset(), vector.reset()
    one, all_ = np.zeros(3, np.float32), np.zeros((many, 3), np.float32)
    bare = rate(lambda: vector.step(all_), many)
    yield rates("Gymnasium: one world; 256", rate(lambda: single.step(one), 1), bare)

    alone, batch = (tracking.make_env(batch_size=size, **options) for size in (None, many))
    found = rate(lambda: alone.step(one), 1), rate(lambda: batch.step(all_), many)
    yield rates("`make_env`: one world; 256", *found)

    def flown(policy: str, episodes: int, **more: object) -> float:
        test = {"level": "forest", "seed": 5, "progress": False, **more}
        tracking.evaluate(policy, episodes=min(episodes, 8), **test | {"steps": 2})
        began = time.perf_counter()
        flights = tracking.evaluate(policy, episodes=episodes, **test).flights
        return sum(map(len, flights)) / (time.perf_counter() - began)

    yield rates("Gymnasium's 256; `evaluate` of `pretrained`", bare, flown("pretrained", 1000))
    with StandIn().serving(port=0) as address:
        found = (flown("pretrained", 1, steps=steps, airsim=address) for steps in (10, 500))
        yield rates("Through the stand-in, with its checks: 10 steps; 500", *found)
        with tempfile.TemporaryDirectory() as folder:
            seconds = command_seconds(f"airsim doctor --airsim {address}", folder)
        yield "`airsim doctor` on the stand-in", f"{seconds:.1f} s", "", ""
