"""What a frame costs by the field rules, beside one by the wild rules.

python benchmarks/frames.py [--scenes FOLDER] [--before CHECKOUT]

It times all of `World.sense` on one thread, while each drone flies along its target's trail. The
variants take turns, so that a noisy machine slows both sides of a ratio alike.
"""

import argparse
import math
import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

WORLDS = 128
MOMENTS, STEPS_BETWEEN, REPEATS = 16, 7, 7  # Each moment counts with its quickest repeat.
MARKS, SPACING = 6, 0.4  # A trail has so many marks, at least so many metres apart.
HEIGHT = 1.7  # m above the ground, which is under doors and awnings
WILD = "jog", "hide", "park", "indoor", "team"
FIELD = "hills", "terraces", "woods", "market"
STEP_RUN = 0.35  # m: a walkable box with a shorter side is a step
SQUARE = 44.0  # m across the level `terraces`


class Variant(NamedTuple):
    rules: str
    levels: tuple[str, ...]
    stairs: str = ""  # a key of MORE_STAIRS


def is_step(obstacle: Any) -> bool:
    return obstacle.walkable and obstacle.shape == "box" and min(obstacle.size[:2]) < STEP_RUN


def finer_steps(obstacles: tuple[Any, ...]) -> list[Any]:
    """Each step cut into ten. A step's heading points up its flight."""
    from msgspec.structs import replace

    found = [it for it in obstacles if not is_step(it)]
    for step in filter(is_step, obstacles):
        length, width, height = step.size
        upward = np.array([math.cos(angle := math.radians(step.heading)), math.sin(angle)])
        for tenth in range(10):
            position = tuple((step.position + upward * 0.03 * (4.5 - tenth)).tolist())
            size = length - 0.27, width, height - 0.015 * tenth
            found.append(replace(step, position=position, size=size))
    return found


def copied_stairs(obstacles: tuple[Any, ...], shifts: list[tuple[float, float]]) -> list[Any]:
    from msgspec.structs import replace

    copies = [
        replace(it, position=(it.position[0] + north, it.position[1] + east))
        for north, east in shifts
        for it in filter(is_step, obstacles)
    ]
    return [*obstacles, *copies]


def flights_around(obstacles: tuple[Any, ...]) -> list[Any]:
    """Nine copies of each flight, as densely, in the squares round the level."""
    squares = [(north, east) for north in (-1, 0, 1) for east in (-1, 0, 1) if north or east]
    return copied_stairs(obstacles, [(SQUARE * n, SQUARE * e) for n, e in (*squares, (2, 0))])


def flights_within(obstacles: tuple[Any, ...]) -> list[Any]:
    """Nine copies of each flight, scattered over the level itself."""
    return copied_stairs(obstacles, np.random.default_rng(0).uniform(-10, 10, (9, 2)).tolist())


MORE_STAIRS = {
    "each step cut into ten": finer_steps,
    "ten times the flights, in a larger square": flights_around,
    "ten times the flights, in the same square": flights_within,
}


class Flights:
    """A batch of drones that follow their targets by the truth."""

    def __init__(self, variant: Variant, folder: Path | None) -> None:
        from tracking.config.merge import configure
        from tracking.worlds import open_world
        from unreal_blocks.levels import draw_scenes
        from unreal_blocks.scene import Scene, load_scene, scene_files

        if folder and variant.rules == "field":
            files = [scene_files(folder / level) for level in variant.levels]
            scenes = [load_scene(it) for each in zip(*files, strict=False) for it in each]
        else:
            scenes = list(draw_scenes(variant.levels, WORLDS, "training"))
        if more := MORE_STAIRS.get(variant.stairs):
            scenes = [Scene(it.drone, it.people, tuple(more(it.obstacles))) for it in scenes]
        self.scenes = [scenes[member % len(scenes)] for member in range(WORLDS)]
        self.is_flat = variant.rules != "field"
        self.in_company = np.array([len(it.people) > 1 for it in self.scenes])
        self.world = open_world(configure(variant.rules), WORLDS)
        self.world.reset(range(WORLDS), self.scenes, range(WORLDS))
        self.trail = np.array([[it.drone.position for it in self.scenes]] * MARKS, float)

    def fly(self) -> None:
        from unreal_blocks import bodies
        from unreal_blocks.world import Command

        for _ in range(STEPS_BETWEEN):
            frames, truth = self.world.sense()
            drone, target = frames.drone, truth.people[:, 0, :2]
            moved = np.linalg.norm(target - self.trail[-1], axis=1) > SPACING
            self.trail[:, moved] = [*self.trail[1:, moved], target[moved]]
            goal = np.column_stack([self.trail[0], np.full(WORLDS, -HEIGHT)])
            if not self.is_flat:
                goal[:, 2] -= list(map(bodies.ground_of, self.scenes, self.trail[0]))
            north, east = (target - drone.position[:, :2]).T
            bearing = (np.arctan2(east, north) - drone.yaw + math.pi) % math.tau - math.pi
            velocity = (1.5 * (goal - drone.position)).clip(-4, 4)
            self.world.step(Command(velocity, (2 * bearing).clip(-1.5, 1.5)))

    def micros_a_frame(self) -> list[float]:
        """Without colour, and with the clothes of people in company, as in training."""
        found = []
        for clothes in None, self.in_company:
            self.world.sense(clothes=clothes)  # Cold caches would add to both sides of a ratio.
            began = time.process_time()
            self.world.sense(clothes=clothes)
            found.append((time.process_time() - began) / WORLDS * 1e6)
        return found


def serve(checkout: Path, folder: Path | None, pipe: Any) -> None:
    """Call methods of one checkout's `Flights`, as told, until it is sent None."""
    sys.path.insert(0, str(checkout))
    os.environ["NUMBA_NUM_THREADS"] = "1"
    flights: dict[Variant, Flights] = {}
    for variant, method in iter(pipe.recv, None):
        if variant not in flights:
            flights[variant] = Flights(variant, folder)
        pipe.send(getattr(flights[variant], method)())


def measure(
    variants: list[tuple[Path, Variant]], folder: Path | None
) -> dict[tuple[Path, Variant], np.ndarray]:
    """`Flights.micros_a_frame` of each variant in its checkout."""
    spawn, pipes = multiprocessing.get_context("spawn"), {}
    for checkout in {checkout for checkout, _ in variants}:
        pipes[checkout], theirs = spawn.Pipe()
        spawn.Process(target=serve, args=(checkout, folder, theirs), daemon=True).start()
        theirs.close()

    def call_each(method: str) -> list[Any]:
        answers = []
        for checkout, variant in variants:
            pipes[checkout].send((variant, method))
            answers.append(pipes[checkout].recv())
        return answers

    moments = []
    for _ in range(MOMENTS):
        call_each("fly")
        moments.append(np.min([call_each("micros_a_frame") for _ in range(REPEATS)], axis=0))
    for pipe in pipes.values():
        pipe.send(None)
    return dict(zip(variants, np.mean(moments, axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=Path, help="holds a folder of scenes for each field level")
    parser.add_argument("--before", type=Path, help="another checkout, to compare flat scenes with")
    arguments, here = parser.parse_args(), Path(__file__).resolve().parents[1]

    wild, field = (here, Variant("wild", WILD)), (here, Variant("field", FIELD))
    terraces = here, Variant("field", ("terraces",))
    rows = [("The field rules", field, "wild", wild)]  # a name and variant, and the same of a base
    rows += [(f"`{it}`", (here, Variant("field", (it,))), "wild", wild) for it in FIELD]
    for name in MORE_STAIRS:
        more = here, Variant("field", ("terraces",), name)
        rows.append((f"`terraces`, {name}", more, "`terraces`", terraces))
    if arguments.before:
        for flat in Variant("classic", ("clutter", "dense", "crowd")), Variant("wild", WILD):
            rows.append(
                (f"The {flat.rules} rules", (here, flat), "before", (arguments.before, flat))
            )

    variants = list(dict.fromkeys(it for row in rows for it in (row[1], row[3])))
    micros = measure(variants, arguments.scenes)
    print("| Frame | Beside | µs | Times the cost | µs with clothes | Times the cost |")
    print("|---|---|---|---|---|---|")
    for name, variant, base_name, base in rows:
        pairs = zip(micros[variant], micros[base], strict=True)
        figures = " | ".join(f"{a:.1f} and {b:.1f} | {a / b:.2f}" for a, b in pairs)
        print(f"| {name} | {base_name} | {figures} |")


if __name__ == "__main__":
    main()
