"""Search for `planner`'s weights by the cross-entropy method, on validation scenes.

python benchmarks/tune_planner.py classic|wild
"""

import argparse

import numpy as np

import tracking
from tracking.pilots.flights import fly_scenes
from tracking.pilots.planning.costs import WILD, Tuning
from tracking.pilots.planning.planner import Planner
from tracking.worlds import world_for_episodes
from unreal_blocks.levels import draw_scenes

RULES = {  # the levels, and where the search starts
    "classic": (("dense", "corridors", "forest", "dense", "corridors", "pacing"), Tuning()),
    "wild": (("hide", "jog", "park", "hide", "jog", "indoor", "team"), WILD),
}
GENERATIONS, CANDIDATES, KEPT, EPISODES = 8, 14, 4, 56


def score(tuning: Tuning, config: tracking.Config, scenes: list) -> float:
    with world_for_episodes(config, len(scenes)) as world:
        flown = fly_scenes(Planner(config, tuning), config, world, scenes)
        return config.task_class.validation_score([flight for _, flight in flown], config)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", choices=RULES)
    rules = parser.parse_args().rules
    config, (levels, start) = tracking.load("planner", [rules, {"noisy": 0.3}]).config, RULES[rules]
    random, mean = np.random.default_rng(0), np.log(start)
    spread = np.array([0.8 if name.endswith("cost") else 0.4 for name in Tuning._fields])
    for generation in range(GENERATIONS):
        scenes = draw_scenes(levels, EPISODES, "validation", seed=generation)
        tried = random.normal(mean, spread, (CANDIDATES, len(mean)))
        tried[0] = mean
        scores = np.array([score(Tuning(*np.exp(each)), config, scenes) for each in tried])
        best = tried[scores.argsort()[-KEPT:]]
        mean, spread = best.mean(axis=0), 0.7 * spread + 0.3 * best.std(axis=0)
        found = Tuning(*(float(f"{value:.2g}") for value in np.exp(mean)))
        print(f"mean {scores[0]:.1f}, best {scores.max():.1f}; next: {found}", flush=True)
