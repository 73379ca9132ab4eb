"""How well the map finds the drone's height above the ground, against the truth.

    python benchmarks/ground.py [--episodes 200] [--seed 0]

`pretrained` flies `hills` and `terraces`, by the wild and the field rules. Every step counts, from
the first until the episode ends.
"""

import argparse

import numpy as np

import tracking
from tracking.envs.loop import TaskLoop
from tracking.worlds import open_world
from unreal_blocks.levels import draw_scene

CLOSE = 0.3  # m


def errors_of(rules: str, level: str, episodes: int, seed: int) -> np.ndarray:
    """(steps, episodes) m by which it thinks itself higher than it is; NaN after an ending."""
    policy = tracking.load("pretrained", rules)
    config = policy.config
    placement = config.task_class.placement(config)
    scenes = [draw_scene(level, "test", seed, index, placement) for index in range(episodes)]
    loop = TaskLoop(config, open_world(config, episodes), lambda i: (scenes[i], i), shaped=False)
    step, is_flying, errors = loop.reset(), np.ones(episodes, bool), []
    policy.reset(range(episodes))
    while is_flying.any():
        errors.append(np.where(is_flying, loop.perception.heights - step.height, np.nan))
        is_flying &= step.end == 0
        step = loop.step(policy.act(step.observation))
    return np.array(errors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"| Rules | Level | Steps | Within {CLOSE} m | RMS error (m) |\n|---|---|---|---|---|")
    for rules in "wild", "field":
        for level in "hills", "terraces":
            errors = errors_of(rules, level, options.episodes, options.seed)
            errors = errors[~np.isnan(errors)]
            share, rms = np.mean(abs(errors) <= CLOSE), np.sqrt(np.mean(errors**2))
            print(
                f"| {rules} | `{level}` | {len(errors):,} | {share:.1%} | {rms:.2f} |", flush=True
            )
