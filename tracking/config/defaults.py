"""Defaults that depend on the task, the agent or the observation. The user's settings still win.

docs/configuration.md sums them up.
"""

from typing import Any

from tracking.config.schema import Config

_ONE_STEP = {"double": True, "dueling": True, "branches": 1, "revise": 1.0, "n_step": 1}
DQN_VARIANTS: dict[str, dict[str, Any]] = {
    "nature-dqn": _ONE_STEP | {"double": False, "dueling": False},
    "dueling-dqn": _ONE_STEP,
    "mb-dqn": _ONE_STEP | {"branches": 3},
    "rq-dqn": _ONE_STEP | {"revise": 0.95},
}
_ROOM = {
    "camera.pitch": 0.0,
    "control.height": 1.5,
    "training.epochs": 96,
    "scenes.training": 10_000,
    "ppo": {"discount": 0.98, "gae_lambda": 0.9, "entropy": 0.003},
    "dqn.discount": 0.98,
    "sac": {"discount": 0.985, "n_step": 5},
}

# Each applies, in this order, to configurations that make all of the choices in its name.
DEFAULTS: dict[str, dict[str, Any]] = {
    "escape": _ROOM
    | {
        "scenes.levels": ["shapes", "woodland", "moving"],
        "scenes.test_levels": ["pillars", "grove"],
        "control.max_speed": 2.0,
        "escape.step_cost": 0.1,  # It can stand still, and must not like to.
    },
    "reach": _ROOM
    | {
        "scenes.levels": ["office"],
        "scenes.test_levels": ["library", "canteen"],
        "control.max_speed": 1.0,
        "dqn": {"discount": 0.97, "n_step": 5, "replay_ratio": 3.0, "final_epsilon": 0.01},
    },
    "follow dqn": {"perception.unknown_places": False},
    "follow sac": {"perception.unknown_places": False},
    "pixels": {
        "training": {"epochs": 32, "epoch_steps": 32_768, "batch_size": 256},
        "scenes.validation": 64,
        "ppo": {"rollout": 8, "passes": 2, "minibatch": 256},
        "dqn": {"replay": 200_000, "minibatch": 128},
        "sac": {"replay": 200_000, "minibatch": 128},
    },
    "follow pixels": {
        "follow": {"failure_penalty": 20.0, "blind_penalty": 0.0},
        "ppo.discount": 0.95,
        "dqn.discount": 0.9,
        "sac.discount": 0.9,
    },
    **{name: {"dqn": settings} for name, settings in DQN_VARIANTS.items()},
}


def defaults_for(config: Config) -> list[dict[str, Any]]:
    chosen = {config.task, config.agent, config.family, config.observation}
    return [changes for name, changes in DEFAULTS.items() if chosen.issuperset(name.split())]
