"""The configuration of a saved policy: to fly it, to fine-tune it, or to resume its run."""

import math
from typing import Any

from agents.runs.run import Run
from tracking.config.backends import BUILT_IN, SIMULATORS, TIMEOUTS, WHEREABOUTS
from tracking.config.checks import check_band, check_consistent, check_trainable
from tracking.config.merge import merge
from tracking.config.schema import FAMILIES, Config, differences, flatten
from tracking.config.sources import ConfigSource, Source, run_source
from tracking.perception.terms import terms_of
from unreal_blocks.inputs import InputError
from unreal_blocks.sensors.noise import FAULTS

# A test shares no seed or scene with training, and nobody uses a simulator because a file
# names it. The sensor's faults go back to those of the policy's `hardware`.
NOT_INHERITED = (
    *("seed", "teacher", "scenes.path", "noisy", *BUILT_IN),
    *(f"sensor.{key}" for key in FAULTS),
)

# Defaults for special cases. What the user sets still wins. docs/training.md gives the reasons.
FINE_TUNING = flatten(
    {family: {"learning_rate": 5e-5, "final_learning_rate": 0.0} for family in FAMILIES}
    | {"dqn.epsilon": 0.02, "dqn.final_epsilon": 0.02}
)
IN_REAL_TIME = flatten(  # At 4 steps/s, this is about 11 minutes.
    {
        "training": {"epochs": 4, "epoch_steps": 512, "validate_every": 4},
        "scenes": {"training": 200, "validation": 1},
        "ppo": {"rollout": 256, "minibatch": 64},
        "dqn": {"warm_up": 256, "minibatch": 64},
        "sac": {"warm_up": 256, "minibatch": 64},
    }
)
TO_MOVE_A_RUN = "the run keeps this backend. To go on in another, start a new run with --from."
MAY_CHANGE_ON_RESUME = ("training.epochs", "training.minutes", *WHEREABOUTS, *TIMEOUTS)


def flying_config(saved: Source, user: ConfigSource, allow_code: bool) -> Config:
    """A policy's settings, with the user's changes."""
    # Only training needs a reward.
    rewards = [key for key, _ in saved.items() if key.endswith(".reward")]
    saved = saved.without(*NOT_INHERITED, *rewards)
    config = merge(saved=saved, user=user, allow_code=allow_code)
    check_honoured(merge(saved=saved, allow_code=True), config)
    return check_consistent(config)


def check_honoured(trained: Config, config: Config) -> None:
    if trained.task != config.task:
        raise InputError(f"task: this policy was trained for {trained.task}, and flies only that.")
    check_band(config)
    key = unhonoured(trained, config)
    if key == "control.climbs" and not trained.control.climbs:
        raise InputError(
            "control.height: this policy holds one height, and cannot fly in a band or by the wild "
            "rules. Give one height, or train a policy with --config wild."
        )
    if key in (ranges := told_ranges(trained)):
        low, high = ranges[key]
        raise InputError(
            f"{key}: this policy was trained for {low:g} to {high:g}. Stay within that."
        )
    if key:
        raise InputError(
            f"{key}: this policy was trained with {_shown(differences(trained, config)[key])}, and "
            "cannot honour another value. Leave that setting out, or train a policy with it."
        )


def told_ranges(trained: Config) -> dict[str, tuple[float, float]]:
    """The limits that a policy honours without retraining, by their keys."""
    variety, task = trained.variety, trained.task_class.name
    ranges = {"control.max_speed": variety.max_speed, f"{task}.standoff": variety.standoff}
    return ranges if variety.share else {}


def unhonoured(trained: Config, config: Config, *more: str) -> str | None:
    """A changed key that gives a policy's inputs or actions another meaning, or is among `more`."""
    if trained.task != config.task:
        return "task"
    task, changed = trained.task_class, differences(trained, config)
    remembers = trained.history > 1 or bool(getattr(trained.agent_settings, "memory", 0))
    keys = ["agent", "observation", *trained.action_space.settings(), "terms", "extra_terms"]
    keys += [key for term in terms_of(trained) for key in term.settings]
    keys += ["pixels.frames", *["control.step_seconds"] * remembers]
    keys += [f"{task.name}.{key}" for key in task.unobserved]
    layout = "convolutions", "layers", "dueling", "branches", "memory"
    keys += [f"{trained.family}.{key}" for key in layout]
    if math.isclose(*(it.camera.height / it.camera.width for it in (trained, config))):
        changed.pop("camera.height", None)  # A finer camera with the same view is as good.
    elif "camera.height" in keys and "camera.width" in changed:
        keys.append("camera.width")
    values = flatten(config)
    for key, (low, high) in told_ranges(trained).items():
        if key in changed and low <= values[key] <= high:
            del changed[key]
    return next((key for key in (*keys, *more) if key in changed), None)


def _shown(value: Any) -> str:
    return repr(list(value) if isinstance(value, tuple) else value)


def training_config(saved: Source | None, user: ConfigSource, allow_code: bool) -> Config:
    """Of a new run. `saved` is that of the run to fine-tune, if any."""
    defaults = {}
    if saved:  # The budget is the new run's own, and so is all that was chosen to suit it.
        saved = saved.without(*NOT_INHERITED, "training.", *IN_REAL_TIME, *FINE_TUNING)
        defaults = FINE_TUNING
    world = merge(saved=saved, user=user, allow_code=allow_code).capabilities
    defaults = defaults | (IN_REAL_TIME if world.real_time else {})
    batch = {"training.batch_size": world.copies} if world.copies else {}
    config = merge(defaults=defaults, saved=saved, user=[user, batch], allow_code=allow_code)
    if saved and terms_of(trained := merge(saved=saved, allow_code=True)) != terms_of(config):
        raise InputError(
            f"terms: the run's weights are for {_shown(trained.terms + trained.extra_terms)}. "
            "Keep its task, observation and terms, or train without --from."
        )
    return check_trainable(check_consistent(config))


def resumed_config(run: Run, user: ConfigSource, allow_code: bool) -> Config:
    if not run.config_file.is_file():
        raise InputError(f"{run.folder}: holds no run to resume. Start one without --resume.")
    saved = run_source(run)
    if saved.written_by != "train" and not run.checkpoint_folder.is_dir():
        raise InputError(
            f"{run.config_file}: `train` did not write it, and resuming would overwrite it. "
            "Give it to --config, with a new folder as --out."
        )
    kept = saved.without(*WHEREABOUTS, "training.minutes")  # A time cap is for one sitting.
    config = check_consistent(merge(saved=kept, user=user, allow_code=allow_code))
    before = merge(saved=saved._replace(foreign=False))
    copies, simulator = before.capabilities.copies, SIMULATORS.get(before.backend)
    if (config.backend, config.capabilities.copies) != (before.backend, copies):
        remedy = simulator.to_resume.format(copies) if simulator else TO_MOVE_A_RUN
        raise InputError(f"{before.backend}: {remedy}")
    for key, value in differences(before, config).items():
        # A teacher may have moved, but a run neither gains nor loses one.
        moved = key == "teacher" and value and config.teacher
        if key not in MAY_CHANGE_ON_RESUME and not moved:
            raise InputError(
                f"{key}: the run has {_shown(value)}, and keeps it. Leave that option out, "
                "or start a new run from this one with --from."
            )
    if config.teacher and (share := before.ppo.imitation) < 1:  # It hands over in the same epoch.
        share = min(share * before.training.epochs / config.training.epochs, 1)
        config = merge(user=[config, {"ppo.imitation": share}], allow_code=True)
    return config
