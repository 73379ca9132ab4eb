"""Settings of the loop and of each agent. docs/configuration.md lists them."""

from typing import Annotated

import msgspec
from msgspec import Meta

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Minibatch = Annotated[int, Meta(ge=2, le=65_536)]
CodeName = Annotated[str, Meta(pattern=r"^([\w.]+:[\w.]+)?$")]  # module:function, or empty
Units = Annotated[int, Meta(ge=1, le=4096)]
Memory = Annotated[int, Meta(ge=0, le=4096)]  # units of a GRU
Steps = Annotated[int, Meta(ge=2, le=4096)]
Layers = Annotated[tuple[Units, ...], Meta(max_length=16)]
# Each has filters, a kernel size and a stride.
Convolutions = Annotated[tuple[tuple[Units, Units, Units], ...], Meta(max_length=16)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TrainingSettings(Settings, frozen=True):
    epochs: Annotated[int, Meta(ge=1, le=1_000_000)] = 32
    epoch_steps: Annotated[int, Meta(ge=1, le=100_000_000)] = 65_536
    batch_size: Annotated[int, Meta(ge=1, le=4096)] = 512  # environments stepped together
    validate_every: Annotated[int, Meta(ge=1)] = 8  # epochs
    minutes: Weight = 0.0  # stop after the epoch that passes this; 0 for no cap


class AgentSettings(Settings, frozen=True):
    convolutions: Convolutions = ((16, 4, 4), (32, 3, 2))  # for images only
    layers: Layers = (128, 128)
    network: CodeName = ""  # makes a Keras layer to use in place of both
    mirror: bool = True  # whether it learns left and right as one, if the task allows
    learning_rate: Positive = 0.001  # falls in a line to `final_learning_rate`
    final_learning_rate: Weight = 0.0
    discount: Share = 0.97
    reward_scale: Positive = 0.1
    minibatch: Minibatch = 1024


class PPOSettings(AgentSettings, frozen=True):
    learning_rate: Positive = 0.002
    gae_lambda: Share = 0.85
    clip: Positive = 0.2
    entropy: Weight = 0.01
    rollout: Steps = 16  # of each environment per update
    passes: Annotated[int, Meta(ge=1, le=100)] = 3
    memory: Memory = 0  # the actor's
    sequence: Steps = 16  # that memory is trained through
    auxiliary: Weight = 0.0  # the weight of the actor's guess at the privileged vector
    imitation: Share = 0.3  # of the run, if there is a teacher; reinforcement learning follows


class ReplaySettings(AgentSettings, frozen=True):
    discount: Share = 0.95
    minibatch: Minibatch = 512
    n_step: Annotated[int, Meta(ge=1, le=100)] = 3
    target_tau: Annotated[float, Meta(gt=0, le=1)] = 0.01  # share copied to the target network
    target_period: Annotated[int, Meta(ge=1, le=10_000_000)] = 1  # updates between copies
    replay: Annotated[int, Meta(ge=1, le=20_000_000)] = 500_000  # steps kept
    warm_up: Annotated[int, Meta(ge=0)] = 10_000  # steps before the first update
    replay_ratio: Annotated[float, Meta(gt=0, le=1024)] = 2.0  # samples trained on per step


class DQNSettings(ReplaySettings, frozen=True):
    double: bool = True
    dueling: bool = True
    branches: Annotated[int, Meta(ge=1, le=16)] = 1  # advantage heads; over 1 is Multi-Branch
    revise: Annotated[float, Meta(gt=0, le=1)] = 1.0  # Revise-Q's tau; 1 turns it off
    memory: Memory = 0
    sequence: Steps = 8  # that memory is trained through
    auxiliary: Weight = 0.0  # the weight of the network's guess at the privileged vector
    epsilon: Share = 1.0
    final_epsilon: Share = 0.02
    exploration: Annotated[float, Meta(gt=0, le=1)] = 0.1  # share of the run in which it falls


class SACSettings(ReplaySettings, frozen=True):
    minibatch: Minibatch = 256
    replay_ratio: Annotated[float, Meta(gt=0, le=1024)] = 1.0
    temperature: Positive = 0.02  # the weight of entropy at first; it then tunes itself
    entropy: Annotated[float, Meta(ge=-100, lt=0.69)] = -1.0  # nats to aim at, for each action
