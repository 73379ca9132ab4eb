"""One training run, timed from the start of its process to a goal of success. See speed.py.

    python benchmarks/race.py ours|sb3|sbx ppo|dqn clutter|dense SEED STARTED [KEY=VALUE ...]

After each epoch the clock stops, and the policy flies validation scenes without exploring.
Stable-Baselines3 and SBX get our vector environment, and our settings with the changes given.
"""

import contextlib
import functools
import json
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np

import tracking
from tracking.common.garbage import collect_seldom
from tracking.envs.loop import TaskLoop
from tracking.pilots.flights import fly_scenes
from tracking.pilots.pilot import Pilot, PolicyPilot, StatelessPilot
from tracking.tasks.step import SUCCESS, Step
from tracking.worlds import world_for_episodes
from unreal_blocks.levels import draw_scenes

EPISODES = {"clutter": 200, "dense": 500}
GOALS = {"clutter": {"ppo": 0.9, "dqn": 0.9}, "dense": {"ppo": 0.98, "dqn": 0.93}}


class Arrived(Exception):
    pass


class Referee:
    """Also splits the time into starting, until the first step; simulating; and the rest."""

    def __init__(self, config: tracking.Config, level: str, started: float) -> None:
        self._level, self._episodes = level, EPISODES[level]
        self._allowed = round(self._episodes * (1 - GOALS[level][config.agent]))  # failures
        self._config, self._started, self._scenes = config, started, []
        self.result = {"epochs": 0, "arrived": False, "simulating": 0.0}
        step = TaskLoop.step

        def timed_step(loop: TaskLoop, actions: np.ndarray) -> Step:
            began = time.time()
            self.result.setdefault("starting", began - self._started)
            outcome = step(loop, actions)
            self.result["simulating"] += time.time() - began
            return outcome

        TaskLoop.step = timed_step

    def end_epoch(self, make_pilot: Callable) -> None:
        paused = time.time()
        self.result["epochs"] += 1
        self.result["seconds"] = paused - self._started
        self.result.setdefault("first_epoch", paused - self._started)
        simulated = self.result["simulating"]  # The referee's own flights do not count.
        self.result |= {
            "arrived": self._passes(make_pilot()),
            "simulating": simulated,
        }
        if self.result["arrived"]:
            raise Arrived
        self._started += time.time() - paused

    def _passes(self, pilot: Pilot) -> bool:
        self._scenes = self._scenes or draw_scenes([self._level], self._episodes, "validation")
        failures = 0
        with world_for_episodes(self._config, self._episodes) as world:
            for _, flight in fly_scenes(pilot, self._config, world, self._scenes):
                failures += flight["end"][-1] != SUCCESS
                if failures > self._allowed:
                    return False
        return True


def ours(config: tracking.Config, referee: Referee) -> None:
    """The `train` command, whose own validations are on the clock."""
    from agents.runs.run import load_arrays
    from tracking.cli.commands import main
    from tracking.pilots.trained import open_learner

    learners = []

    def latest(run) -> Pilot:
        learners[:] = learners or [open_learner(config, None)]
        learners[0].set_weights(load_arrays(run.latest_file)[0])
        return PolicyPilot(learners[0].policy)

    tracking.train = functools.partial(
        tracking.train, on_epoch=lambda run: referee.end_epoch(lambda: latest(run))
    )
    with tempfile.TemporaryDirectory() as folder:
        options = f"--agent={config.agent}", f"--seed={config.seed}", f"--out={folder}"
        sys.argv[1:] = "train", *options, *(f"--set={change}" for change in sys.argv[6:])
        try:
            main()
        except SystemExit as ending:  # A command that failed must not pass for a slow run.
            if ending.code:
                raise


def peer(name: str, config: tracking.Config, referee: Referee) -> None:
    collect_seldom()  # as our command does
    if name == "sbx":
        import sbx as library
        from flax.linen import relu
    else:
        import stable_baselines3 as library
        from torch.nn import ReLU as relu
    from sb3_env import BatchEnv

    own, worlds = config.agent_settings, config.training.batch_size
    shared = {
        "learning_rate": lambda left: left * own.learning_rate,
        "gamma": own.discount,
        "batch_size": own.minibatch,
        "policy_kwargs": {"net_arch": list(own.layers), "activation_fn": relu},
        "seed": config.seed,
    }
    if config.agent == "ppo":
        shared["policy_kwargs"] |= {"log_std_init": np.log(0.6), "ortho_init": True}
        extra = {"n_steps": own.rollout, "n_epochs": own.passes, "gae_lambda": own.gae_lambda}
        extra |= {"ent_coef": own.entropy, "clip_range": own.clip}
        model = library.PPO("MlpPolicy", BatchEnv(config, own.reward_scale), **shared, **extra)
    else:
        extra = {"buffer_size": own.replay, "learning_starts": own.warm_up, "n_steps": own.n_step}
        extra |= {
            "train_freq": 1,
            "gradient_steps": round(own.replay_ratio * worlds / own.minibatch),
        }
        extra |= {"tau": own.target_tau * extra["gradient_steps"], "target_update_interval": worlds}
        extra |= {
            "exploration_fraction": own.exploration,
            "exploration_final_eps": own.final_epsilon,
        }
        # Rewards this small keep a crash within the quadratic part of its Huber loss.
        env = BatchEnv(config, 1 / config.follow.failure_penalty)
        model = library.DQN("MlpPolicy", env, **shared, **extra)

    def on_step(*_) -> bool:
        if model.num_timesteps % config.training.epoch_steps == 0:
            referee.end_epoch(
                lambda: StatelessPilot(lambda it: model.predict(it, deterministic=True)[0])
            )
        return True

    model.learn(config.training.epochs * config.training.epoch_steps, on_step)


if __name__ == "__main__":
    who, agent, level, seed, started, *changes = sys.argv[1:]
    values = {key: json.loads(value) for key, value in (it.split("=") for it in changes)}
    config = tracking.configure(values, agent=agent, seed=int(seed))
    referee = Referee(config, level, float(started))
    with contextlib.suppress(Arrived):
        (ours if who == "ours" else functools.partial(peer, who))(config, referee)
    print(json.dumps(referee.result))
