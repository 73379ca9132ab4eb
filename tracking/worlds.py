"""Which world a configuration flies in."""

from tracking.config import Config
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.world import World


def backend_name(config: Config) -> str:
    return BuiltinWorld.backend


def open_world(config: Config, batch_size: int, colour_scale: int = 1) -> World:
    return BuiltinWorld(batch_size, config.camera, config.control.step_seconds, colour_scale)
