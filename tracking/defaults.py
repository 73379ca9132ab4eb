"""Defaults that depend on the task, the agent or the observation. The user's settings still win.

docs/configuration.md lists them, and docs/training.md gives the reasons.
"""

from typing import Any

from tracking.settings import Config

# Each applies, in this order, to configurations that make all of the choices in its name.
DEFAULTS: dict[str, dict[str, Any]] = {
    "follow dqn": {"perception.unknown_places": False},
    "pixels": {
        "follow.blind_penalty": 0.0,
        "training": {"epochs": 40, "epoch_steps": 32_768, "batch_size": 256},
        "scenes.validation": 64,
        "ppo": {"minibatch": 256},
        "dqn": {"minibatch": 128, "replay": 200_000},
    },
}


def defaults_for(config: Config) -> list[dict[str, Any]]:
    chosen = {config.task, config.agent, config.observation}
    return [changes for name, changes in DEFAULTS.items() if chosen.issuperset(name.split())]
