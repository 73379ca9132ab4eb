"""The learning algorithms, each found by the type of its settings."""

from typing import Any

from agents.algorithms.dqn import DQN
from agents.algorithms.imitation import Imitation
from agents.algorithms.learner import Learner, Setup
from agents.algorithms.ppo import PPO
from agents.algorithms.sac import SAC
from agents.networks.encoders import Spec
from agents.parts import Sight
from agents.settings import AgentSettings, DQNSettings, PPOSettings, SACSettings

ALGORITHMS: dict[type[AgentSettings], type[Learner]] = {
    DQNSettings: DQN,
    PPOSettings: PPO,
    SACSettings: SAC,
}


def make_learner(
    settings: AgentSettings,
    observation_spec: Spec,
    action_spec: Spec,
    seed: int,
    setup: Setup = Setup(),
) -> Learner:
    """PPO's observation may be a `Sight`. If that has a teacher, it starts by imitating."""
    is_taught = Sight.of(observation_spec).teacher != ()
    algorithm: Any = Imitation if is_taught else ALGORITHMS[type(settings)]
    return algorithm(settings, observation_spec, action_spec, seed, setup)
