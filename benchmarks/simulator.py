"""How a step of simulation with perception scales. See speed.py.

Each variant is a process of its own. Their rounds alternate, so that a noisy machine slows both
sides of a ratio alike.
"""

import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from typing import Any

import numpy as np

SECONDS = 0.6  # of one variant in one round
VARIANTS = {  # threads, worlds, bodies as a multiple of the level's, and a key of LEVELS
    "one core": (1, 128, 1, "classic"),
    "its twin": (1, 128, 1, "classic"),
    "two threads": (2, 128, 1, "classic"),
    "obstacles": (1, 128, 10, "classic"),
    "worlds": (1, 1280, 1, "classic"),
    "wild": (1, 128, 1, "wild"),
    "wild obstacles": (1, 128, 10, "wild"),
    "crowd": (1, 128, 1, "crowd"),
    "wild people": (1, 128, 10, "crowd"),
}
LEVELS = {"classic": ["clutter"], "wild": ["jog", "hide", "park", "indoor"], "crowd": ["crowd"]}


def widened(scene: Any, times: int, random: Any) -> Any:
    """With `times` as many bystanders, or else obstacles, as densely, in a larger field."""
    from msgspec.structs import replace

    from unreal_blocks.levels.parts.fields import HALF_FIELD, scatter

    if len(scene.people) > 1:  # Copies of the bystanders walk in the squares round the field.
        shifts = [it for it in itertools.product((-1, 0, 1, 2), (-1, 0, 1)) if any(it)][: times - 1]
        others = [
            replace(it, route=tuple(map(tuple, (it.route + 2 * HALF_FIELD * shift).tolist())))
            for shift in map(np.array, shifts)
            for it in scene.people
            if not it.target
        ]
        return type(scene)(scene.drone, (*scene.people, *others), scene.obstacles)
    added, wanted = [], (times - 1) * len(scene.obstacles)
    while len(added) < wanted:
        [obstacle] = scatter(1, random)
        position = tuple(value * times**0.5 for value in obstacle.position)
        if max(map(abs, position)) > HALF_FIELD:
            added.append(replace(obstacle, position=position))
    return type(scene)(scene.drone, scene.people, (*scene.obstacles, *added))


def simulate(threads: int, worlds: int, times: int, rules: str, turns: Any, results: Any) -> None:
    """Each time it is told to, report its steps/s."""
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    from tracking.config.merge import configure
    from tracking.envs.loop import TaskLoop
    from tracking.envs.scenes import RandomScenes
    from tracking.pilots.pid import pid
    from tracking.worlds import open_world
    from unreal_blocks.levels import draw_scenes

    config, random = (
        configure("classic" if rules == "classic" else "wild"),
        np.random.default_rng(0),
    )
    scenes = [widened(it, times, random) for it in draw_scenes(LEVELS[rules], 200, "training")]
    loop = TaskLoop(
        config, open_world(config, worlds), RandomScenes(scenes, seed=0), skip_lone_clothes=True
    )
    observation = loop.reset().observation
    while turns.get():
        seconds, steps = 0.0, 0
        while seconds < SECONDS:
            actions = pid(observation, config)  # Not timed. Its crashes cause restarts.
            began = time.perf_counter()
            observation = loop.step(actions).observation
            seconds, steps = seconds + time.perf_counter() - began, steps + worlds
        results.put(steps / seconds)


def measure(rounds: int) -> dict[str, float]:
    """Medians: steps/s on one core, and each other variant's rate as a multiple of that."""
    spawn = multiprocessing.get_context("spawn")
    results, turns = spawn.Queue(), {name: spawn.Queue() for name in VARIANTS}
    for name, variant in VARIANTS.items():
        spawn.Process(target=simulate, args=(*variant, turns[name], results), daemon=True).start()

    def rate(*names: str) -> float:
        for name in names:
            turns[name].put(True)
        return sum(results.get(timeout=180) for _ in names)

    def one_round() -> dict[str, float]:
        one = rate("one core")
        others = {name: rate(name) for name in list(VARIANTS)[2:]}
        others["two processes"] = rate("one core", "its twin")
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other_program:
            others["one core busy"] = rate("two threads")
            other_program.kill()
        return {"one core": one} | {name: value / one for name, value in others.items()}

    for _ in range(3):  # Compile, and get away from the start of the episodes.
        rate(*VARIANTS)
    found = [one_round() for _ in range(rounds)]
    for queue in turns.values():
        queue.put(False)
    return {name: statistics.median(each[name] for each in found) for name in found[0]}
