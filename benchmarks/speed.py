"""Measure the speeds in docs/performance.md. Run it on an idle machine: `make bench`.

Every measurement is a process of its own. The simulator's rounds alternate, so that a noisy
machine slows both sides of a ratio alike.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

WORLDS = 128
STEPS = 400  # of the batch, in one round
SPAWN = multiprocessing.get_context("spawn")


def simulate(threads: int, turns: Any, results: Any) -> None:
    """Each time it is told to, report steps/s of simulation with perception on `clutter`."""
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    from tracking.config import configure
    from tracking.pilots.baselines import pid
    from tracking.scenes import at_random, training_scenes
    from tracking.tasks.follow import Follow
    from tracking.worlds import open_world

    config = configure(level="clutter")
    task = Follow(config, open_world(config, WORLDS), at_random(training_scenes(config), seed=0))
    observation = task.reset().observation
    while turns.get():
        seconds = 0.0
        for _ in range(STEPS):
            actions = pid(observation, config)  # Not timed. Its crashes cause restarts.
            began = time.perf_counter()
            observation = task.step(actions).observation
            seconds += time.perf_counter() - began
        results.put(WORLDS * STEPS / seconds)


def simulation(rounds: int) -> None:
    results, turns = SPAWN.Queue(), [SPAWN.Queue() for _ in range(3)]
    for threads, queue in zip((1, 1, 2), turns, strict=True):
        SPAWN.Process(target=simulate, args=(threads, queue, results), daemon=True).start()

    def rate(*workers: int) -> float:
        for worker in workers:
            turns[worker].put(True)
        return sum(results.get(timeout=120) for _ in workers)

    rate(0, 1, 2)  # Warm up.
    samples = [(rate(0), rate(2), rate(0, 1)) for _ in range(rounds)]
    for queue in turns:
        queue.put(False)
    one, threads, processes = map(statistics.median, zip(*samples, strict=True))
    share = statistics.median(threads / processes for _, threads, processes in samples)
    print(f"Simulation with perception, clutter, {WORLDS} worlds (medians of {rounds} rounds)")
    print(f"  one core       {one:9,.0f} steps/s")
    print(f"  two threads    {threads:9,.0f} steps/s, {threads / one:.2f} times one core")
    print(f"  two processes  {processes:9,.0f} steps/s, {processes / one:.2f} times one core")
    print(f"  two threads reach {share:.0%} of the speed-up of two processes")


def training(out: Path | None) -> None:
    import tracking

    def watch_memory() -> None:
        while True:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            memory.append(peak / (2**30 if sys.platform == "darwin" else 2**20))
            time.sleep(1)

    memory: list[float] = []
    threading.Thread(target=watch_memory, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run = tracking.train(agent="ppo", out=out or Path(folder, "run"), progress=False)
        seconds, log, peaks = time.perf_counter() - began, run.read_log(), memory.copy()
        follower(tracking.export(run, out=Path(folder, "export")))
    rates, third = log["steps_per_second"], len(log["epoch"]) // 3
    print(f"Default PPO training: {log['steps'][-1]:,.0f} steps in {seconds:.0f} s")
    print(f"  {log['steps'][-1] / seconds:,.0f} steps/s, start-up and validation included")
    first, last = statistics.median(rates[:third]), statistics.median(rates[-third:])
    print(f"  epochs alone: {first:,.0f} steps/s in the first third, {last:,.0f} in the last")
    print(
        f"  peak memory: {peaks[len(peaks) // 3]:.2f} GiB after a third, {peaks[-1]:.2f} at the end"
    )


def follower(export: Path) -> None:
    import tracking
    from unreal_blocks.builtin.world import BuiltinWorld
    from unreal_blocks.levels import draw_scene
    from unreal_blocks.world import Command

    world = BuiltinWorld(1, tracking.Config().camera, 0.25)
    world.reset([0], [draw_scene("clutter")], [0])
    pilot, seconds = tracking.Follower(export, world.sense()[1].target_box[0]), []
    for _ in range(500):
        frames, _ = world.sense()
        pose = {name: values[0] for name, values in vars(frames.drone).items()}
        pose |= {"camera_position": frames.position[0], "camera_rotation": frames.rotation[0]}
        began = time.perf_counter()
        command = pilot.step(frames.depth[0], frames.people[0], **pose)
        seconds.append(time.perf_counter() - began)
        world.step(Command(np.array([command[:3]]), np.array(command[3:])))
    median, slow = np.percentile(seconds, (50, 99)) * 1000
    print(f"Follower: {median:.2f} ms a frame (99th percentile {slow:.2f} ms)")


def start_up(rounds: int) -> None:
    def seconds(*arguments: str) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - began

    pairs = [(seconds("-m", "tracking", "--help"), seconds("-c", "")) for _ in range(rounds)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    print(f"--help: {ours:.2f} s, {ours / bare:.1f} times a bare Python", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--no-training", action="store_true", help="skip the longest part")
    parser.add_argument("--out", type=Path, help="keep the trained run in this folder")
    options = parser.parse_args()
    start_up(options.rounds)
    simulation(options.rounds)
    if not options.no_training:
        with ProcessPoolExecutor(1, SPAWN) as pool:
            pool.submit(training, options.out).result()
