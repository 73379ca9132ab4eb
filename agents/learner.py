"""What the training loop needs of an agent."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from agents.framework import compiled, tf
from agents.networks import Spec
from agents.settings import AgentSettings

# isort: split
from tf_agents.agents.tf_agent import LossInfo, TFAgent
from tf_agents.networks.network import Network
from tf_agents.specs import tensor_spec
from tf_agents.trajectories import TimeStep, time_step_spec


class Learner(ABC):
    """A TF-Agents agent, fed with whole batches of NumPy time steps.

    `progress` is the share of the run that is done, from 0 to 1. It drives every schedule.
    All randomness comes from one NumPy generator, so one seed gives one result.
    """

    loss_names: tuple[str, ...]
    agent: TFAgent
    networks: dict[str, Network]  # what a saved policy holds

    def __init__(
        self, settings: AgentSettings, observation_spec: Spec, action_spec: Spec, seed: int
    ) -> None:
        self.observation_spec = tensor_spec.from_spec(observation_spec)
        self.action_spec = tensor_spec.from_spec(action_spec)
        self._time_step_spec = time_step_spec(self.observation_spec)
        self._random = np.random.default_rng(seed)
        self._rate_range = settings.learning_rate, settings.final_learning_rate
        self._optimizer = tf.keras.optimizers.Adam(epsilon=1e-5, jit_compile=False)

    def act(self, observation: Any) -> np.ndarray:
        """The best action for each of a batch of observations."""
        return self._greedy(observation).numpy()

    @abstractmethod
    def explore(self, observation: Any, progress: float) -> np.ndarray:
        """The actions to try while training. They may lie beyond the action's bounds."""

    @abstractmethod
    def learn(
        self, time_step: TimeStep, action: np.ndarray, next_time_step: TimeStep, progress: float
    ) -> list[np.ndarray]:
        """Take in one step of the batch. Returns `loss_names`' values for each update it led to."""

    @abstractmethod
    def _losses(self, info: LossInfo) -> list[tf.Tensor]:
        """The values of `loss_names` after one update."""

    def weights(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self._variables().items()}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        variables = self._variables()
        shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
        if shapes != {name: array.shape for name, array in weights.items()}:
            raise ValueError("the weights do not fit these networks")
        for name, variable in variables.items():
            variable.assign(weights[name])
        self.agent.initialize()  # Target networks follow.

    def _variables(self) -> dict[str, tf.Variable]:
        return {
            f"{name}.{index}": variable
            for name, network in self.networks.items()
            for index, variable in enumerate(network.variables)
        }

    @compiled
    def _greedy(self, observation: Any) -> tf.Tensor:
        return self.agent.policy.action(as_time_step(observation)).action

    def _update(self, minibatches: Any, progress: float) -> list[np.ndarray]:
        """One gradient step on each minibatch along the first axis."""
        rate = np.array(np.interp(progress, (0, 1), self._rate_range), np.float32)
        return list(self._descend(minibatches, rate).numpy())

    @compiled
    def _descend(self, minibatches: Any, rate: tf.Tensor) -> tf.Tensor:
        self._optimizer.learning_rate.assign(rate)
        return tf.map_fn(
            lambda minibatch: tf.stack(self._losses(self.agent.train(minibatch))),
            minibatches,
            parallel_iterations=1,
            fn_output_signature=tf.float32,
        )


def as_time_step(observation: Any) -> TimeStep:
    """A batch of observations, in the wrapping that a policy takes."""
    batch = tf.shape(tf.nest.flatten(observation)[0])[:1]
    return TimeStep(tf.ones(batch, tf.int32), tf.zeros(batch), tf.ones(batch), observation)
