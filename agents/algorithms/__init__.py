"""The learning algorithms, each found by the type of its settings."""

from agents.algorithms.dqn import DQN
from agents.algorithms.learner import Learner
from agents.algorithms.ppo import PPO
from agents.algorithms.sac import SAC
from agents.networks.encoders import MakeLayer, Spec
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
    encoder: MakeLayer | None = None,
    history: int = 1,
) -> Learner:
    """`encoder` is the function that `settings.network` names, if any.

    With a `history` over 1, each part of an observation stacks that many frames. See `Replay`.
    """
    algorithm = ALGORITHMS[type(settings)]
    return algorithm(settings, observation_spec, action_spec, seed, encoder, history)
