"""Checks on settings that depend on each other. They come last: any source may settle them."""

from agents.settings import DQNSettings, PPOSettings, ReplaySettings
from tracking.config.defaults import DQN_VARIANTS
from tracking.config.schema import Config
from tracking.control.actions import FORWARD
from tracking.perception.observer import check_terms
from tracking.tasks import TASKS
from tracking.tasks.privileged import privileged_terms
from unreal_blocks.inputs import InputError

MAX_BATCH_PIXELS = 200_000_000  # 1 GB of depth and mask
MAX_UPDATE_PIXELS = 500_000_000  # that a network sees at once: 4 GB as floats
MAX_REPLAY_PIXELS = 20_000_000_000  # about 23 GB


def check_consistent(config: Config) -> Config:
    """What must hold for any use of a configuration."""
    _check_agent(config)
    _check_task(config)
    if config.control.safety_filter:
        _check_filter(config)
    _check_backend(config)
    return config


def check_batch(config: Config) -> Config:
    """What must hold to step `training.batch_size` worlds together."""
    if config.camera.width * config.camera.height * config.training.batch_size > MAX_BATCH_PIXELS:
        raise InputError(
            f"training.batch_size: its frames exceed {MAX_BATCH_PIXELS:,} pixels. "
            "Lower it, or the camera's size."
        )
    return config


def check_trainable(config: Config) -> Config:
    """The limits that matter only to training."""
    if config.teacher and config.family != "ppo":
        raise InputError("teacher: only PPO can use it. Use --agent ppo, or leave it out.")
    guesses = config.family == "dqn" and config.dqn.auxiliary
    uses_them = config.family == "ppo" or guesses
    if config.privileged_terms and "privileged_terms" in config.chosen and not uses_them:
        raise InputError(
            "privileged_terms: only PPO uses them, or DQN with dqn.auxiliary above 0. "
            "Otherwise leave them out."
        )
    if config.variety.share and "limits" not in config.terms + config.extra_terms:
        raise InputError("variety: the policy must be told its limits. Add --config wild.")
    if config.observation == "pixels":
        _check_pixels(config)
    return check_batch(config)


def check_band(config: Config) -> None:
    """What must hold before anything asks for the actions."""
    if config.control.climbs and not config.task_class.follows:
        raise InputError(f"control.height: {config.task} has no band of heights. Give one height.")


def _check_backend(config: Config) -> None:
    if config.character and config.capabilities.stages_scenes:
        raise InputError("target: it names a character in AirSim. Add --airsim HOST:PORT.")
    if config.character and config.scenes.path:
        raise InputError("target, scenes: a character walks in its own level. Give only one.")
    if config.simulator:
        config.simulator.check()


def _check_agent(config: Config) -> None:
    if config.family == "dqn" and config.actions == "continuous":
        raise InputError('actions: DQN needs discrete ones. Use "discrete" or "auto".')
    if config.family == "sac" and config.discrete:
        raise InputError('actions: SAC needs continuous ones. Use "continuous" or "auto".')
    dqn = config.dqn
    if dqn.branches > 1 and not dqn.dueling:
        raise InputError("dqn.branches: they are advantage heads. Set dqn.dueling = true.")
    if variant := DQN_VARIANTS.get(config.agent):
        theirs = _traits(DQNSettings(**variant))
        if changed := [key for key, trait in _traits(dqn).items() if trait != theirs[key]]:
            raise InputError(
                f"dqn.{changed[0]}: with {getattr(dqn, changed[0])}, this is not {config.agent}. "
                "Leave that key out, or use --agent dqn, which takes any mix."
            )


def _traits(dqn: DQNSettings) -> dict[str, bool]:
    kinds = {"double": dqn.double, "dueling": dqn.dueling}
    return kinds | {"branches": dqn.branches > 1, "revise": dqn.revise < 1}


def _check_task(config: Config) -> None:
    task = config.task_class
    for level in *config.scenes.levels, *config.scenes.test_levels:
        if level not in task.levels:
            owner = next((it.name for it in TASKS.values() if level in it.levels), None)
            cause = f"{level} is for --task {owner}" if owner else f"there is no level {level!r}"
            raise InputError(
                f"level: {cause}. For {config.task}, choose from {', '.join(task.levels)}."
            )
    if config.character and not task.follows:
        raise InputError(f"target: {config.task} stages its own rooms. Leave the target out.")
    check_band(config)
    if config.control.band[0] <= config.vehicle.radius:
        raise InputError("control.height: the drone would touch the ground. Exceed vehicle.radius.")
    if config.observation not in task.terms and not config.terms:
        raise InputError(f"observation: {config.task} has no {config.observation}. List `terms`.")
    check_terms(config, task.follows, privileged_terms(config))


def _check_filter(config: Config) -> None:
    camera = config.camera
    if FORWARD not in config.task_class.controls.sticks:
        raise InputError(
            f"control.safety_filter: in {config.task} the drone cannot brake. Leave it off."
        )
    if abs(camera.pitch) >= camera.half_height:
        raise InputError(
            "control.safety_filter: the camera must see the horizon, or nowhere counts as free. "
            "Bring camera.pitch nearer to 0, or widen the view."
        )


def _check_pixels(config: Config) -> None:
    agent, name, size = config.agent_settings, config.family, config.pixels.size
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
