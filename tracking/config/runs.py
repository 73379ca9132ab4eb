"""The configuration of a training run: new, fine-tuned from another, or resumed."""

from typing import Any

from agents.runs.run import Run
from tracking.config.merge import BUILT_IN, ConfigSource, Defaults, configure, flatten, in_effect
from tracking.config.schema import FAMILIES, Config
from unreal_blocks.inputs import InputError

# Defaults for special cases. What the user sets still wins. docs/training.md gives the reasons.
FINE_TUNING = Defaults(
    {family: {"learning_rate": 5e-5, "final_learning_rate": 0.0} for family in FAMILIES}
    | {"dqn.epsilon": 0.02, "dqn.final_epsilon": 0.02}
)
IN_AIRSIM = Defaults(  # At 4 steps/s, this is about 12 minutes.
    training={"epochs": 4, "epoch_steps": 512, "validate_every": 4},
    scenes={"training": 200, "validation": 1},
    ppo={"rollout": 256, "minibatch": 64},
    dqn={"warm_up": 256, "minibatch": 64},
    sac={"warm_up": 256, "minibatch": 64},
)

MAY_CHANGE_ON_RESUME = ("training.epochs", "training.minutes", "airsim.addresses", "airsim.timeout")


def new_settings(saved: ConfigSource, config: ConfigSource, **options: Any) -> Config:
    """`saved` is the settings of the run to fine-tune, if any."""
    chosen = configure([saved, config], **options)
    defaults: list[ConfigSource] = []
    if saved is not None:
        usual = configure(task=chosen.task, agent=chosen.agent, observation=chosen.observation)
        # The budget is the new run's own, and so is all that was chosen to suit it.
        budget = {
            table: {key: getattr(getattr(usual, table), key) for key in keys}
            for table, keys in IN_AIRSIM.items()
        }
        defaults = [saved, budget | {"training": usual.training}, FINE_TUNING]
    if simulators := len(chosen.airsim.addresses):
        return configure([*defaults, IN_AIRSIM, config], **options, batch_size=simulators)
    return configure([*defaults, config], **options)


def resumed_settings(run: Run, config: ConfigSource, **options: Any) -> Config:
    if not run.config_file.is_file():
        raise InputError(f"{run.folder}: holds no run to resume. Start one without --resume.")
    saved = configure(run.config_file)
    # Nobody connects to an address because a file names it, and a time cap is for one sitting.
    simulators = len(saved.airsim.addresses)
    if len(configure([saved, BUILT_IN, config], **options).airsim.addresses) != simulators:
        raise InputError(f"airsim: this run has {simulators} of them. Give --airsim that often.")
    settings = configure([saved, {"training.minutes": 0}, config], **options)
    for key, value in differences(saved, settings).items():
        if key not in MAY_CHANGE_ON_RESUME:
            raise InputError(
                f"{key}: the run has {value!r}, and keeps it. Leave that option out, "
                "or start a new run from this one with --from."
            )
    return settings


def differences(config: Config, other: Config) -> dict[str, Any]:
    """`config`'s value for each key in effect at which `other` has another."""
    others = flatten(other)
    return {key: value for key, value in in_effect(config).items() if value != others[key]}
