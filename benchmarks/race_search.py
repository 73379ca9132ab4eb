"""Give each racer the same settings to try, and print how soon each reaches the goal on `dense`.

    python benchmarks/race_search.py [RACER ...] [--agent ppo|dqn]

The race uses other seeds. speed.py has each peer's best, and ours are the defaults.
"""

import argparse

from speed import race

SEED = 100
COMMON = {
    "ppo": {"rollout": 16, "passes": 3, "minibatch": 1024},
    "dqn": {"replay_ratio": 4, "target_tau": 0.03, "n_step": 3, "exploration": 0.1},
}
# Epochs, the learning rate that falls over them, `follow.near_penalty`, and further changes.
CANDIDATES = {
    "ppo": [
        (16, 0.003, 0, {}),
        (16, 0.003, 1, {"rollout": 8, "passes": 4}),
        (12, 0.005, 1, {}),
        (20, 0.004, 2, {"rollout": 8, "passes": 2}),
        (32, 0.002, 1, {}),
    ],
    "dqn": [
        (16, 0.003, 0, {}),
        (16, 0.003, 1, {"exploration": 0.05}),
        (32, 0.002, 1, {"replay_ratio": 2, "exploration": 0.05}),
    ],
}


def changes(agent: str, number: int) -> list[str]:
    epochs, rate, near, more = CANDIDATES[agent][number]
    own = COMMON[agent] | more | {"learning_rate": rate}
    shared = f"training.epochs={epochs}", f"follow.near_penalty={near}"
    return [*shared, *(f"{agent}.{key}={value}" for key, value in own.items())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("racers", nargs="*", default=["ours", "sb3", "sbx"])
    parser.add_argument("--agent", action="append", choices=CANDIDATES)
    options = parser.parse_args()
    for racer in options.racers:
        for agent in options.agent or CANDIDATES:
            for number in range(len(CANDIDATES[agent])):
                found = race(racer, agent, "dense", SEED, *changes(agent, number))
                shown = f"{found['seconds']:.0f} s, {found['epochs']} epochs"
                shown += ", without arriving" * (not found["arrived"])
                print(f"{racer} {agent} {number}: {shown}", flush=True)
