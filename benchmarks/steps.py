"""Steps a second of the simulator with perception, as a share of another checkout's.

    python benchmarks/steps.py CHECKOUT

Each is a process of its own, on one thread, in which `pid` flies 128 worlds in Gymnasium. Their
rounds alternate, so that a noisy machine slows both alike. The pilot's own time does not count.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from pathlib import Path

WILD = {"scenes.levels": ["jog", "hide", "park", "indoor"]}
SETTINGS = {
    "classic": ["classic", {"scenes.levels": ["clutter"]}],
    "wild": ["wild", WILD],
    "wild, with the filter": ["wild", WILD | {"control.safety_filter": True}],
}
WORLDS, STEPS, ROUNDS = 128, 40, 15


def serve(checkout: Path, settings: list, pipe) -> None:
    os.environ["NUMBA_NUM_THREADS"] = "1"
    sys.path.insert(0, str(checkout))
    import gymnasium

    import tracking
    from tracking.pilots.pid import pid

    config = tracking.configure([*settings, {"scenes.training": 200}])
    env = gymnasium.make_vec("TrackingDrone/Follow-v0", WORLDS, config=config)
    observation, _ = env.reset(seed=0)
    while pipe.recv():
        seconds = 0.0
        for _ in range(STEPS):
            actions, began = pid(observation, config), time.thread_time()
            observation, *_ = env.step(actions)
            seconds += time.thread_time() - began
        pipe.send(WORLDS * STEPS / seconds)


def rates(checkouts: list[Path], settings: list) -> list[list[float]]:
    """Each round's steps/s, for each checkout."""
    spawn, pipes, rounds = multiprocessing.get_context("spawn"), [], []
    for checkout in checkouts:
        ours, theirs = spawn.Pipe()
        spawn.Process(target=serve, args=(checkout, settings, theirs), daemon=True).start()
        pipes.append(ours)
    for _ in range(1 + ROUNDS):
        rounds.append([])
        for pipe in pipes:
            pipe.send(True)
            rounds[-1].append(pipe.recv())
    for pipe in pipes:
        pipe.send(False)
    return rounds[1:]  # The first compiles.


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    checkouts = [Path(__file__).parents[1], parser.parse_args().checkout]
    print("| Rules | Steps/s | Times the other checkout's |\n|---|---|---|")
    for name, settings in SETTINGS.items():
        rounds = rates(checkouts, settings)
        own = statistics.median(own for own, _ in rounds)
        ratio = statistics.median(own / other for own, other in rounds)
        print(f"| {name} | {own:,.0f} | {ratio:.2f} |", flush=True)
