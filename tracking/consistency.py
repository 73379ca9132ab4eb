"""Checks on settings that depend on each other. They come last: any source may settle them."""

from agents.settings import PPOSettings, ReplaySettings
from tracking.settings import Config
from unreal_blocks.airsim.settings import parse_address
from unreal_blocks.inputs import InputError

MAX_BATCH_PIXELS = 200_000_000  # 1 GB of depth and mask
MAX_UPDATE_PIXELS = 500_000_000  # that a network sees at once: 4 GB as floats
MAX_REPLAY_PIXELS = 20_000_000_000  # about 23 GB


def check_consistent(config: Config) -> None:
    if config.agent == "dqn" and config.actions == "continuous":
        raise InputError('actions: DQN needs discrete ones. Use "discrete" or "auto".')
    if config.camera.width * config.camera.height * config.training.batch_size > MAX_BATCH_PIXELS:
        raise InputError(
            f"training.batch_size: its frames exceed {MAX_BATCH_PIXELS:,} pixels. "
            "Lower it, or the camera's size."
        )
    if config.observation == "pixels":
        _check_pixels(config)
    airsim = config.airsim
    if len(set(map(parse_address, airsim.addresses))) < len(airsim.addresses):
        raise InputError("airsim: an address is given twice. Each needs a simulator of its own.")
    if airsim.target and not airsim.addresses:
        raise InputError("target: it names a character in AirSim. Add --airsim HOST:PORT.")
    if airsim.target and config.scenes.path:
        raise InputError("target, scenes: a character walks in its own level. Give only one.")


def _check_pixels(config: Config) -> None:
    agent, name, size = config.agent_settings, config.agent, config.pixels.size
    left = size
    for _, kernel, stride in () if agent.network else agent.convolutions:
        if left < kernel:
            raise InputError(
                f"{name}.convolutions: they need a larger image than {size} pixels. "
                "Use smaller kernels or strides, or raise pixels.size."
            )
        left = (left - kernel) // stride + 1

    stack = config.pixels.frames * size**2
    limits = {"minibatch": (agent.minibatch * stack, MAX_UPDATE_PIXELS)}
    if isinstance(agent, PPOSettings):
        limits["rollout"] = agent.rollout * config.training.batch_size * stack, MAX_UPDATE_PIXELS
    if isinstance(agent, ReplaySettings):
        limits["replay"] = agent.replay * size**2, MAX_REPLAY_PIXELS
    for key, (pixels, limit) in limits.items():
        if pixels > limit:
            raise InputError(
                f"{name}.{key}: holds over {limit:,} pixels. Lower it, or pixels.size."
            )
