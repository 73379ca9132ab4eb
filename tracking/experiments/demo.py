"""The demo: train both agents briefly, test them beside the baselines, and draw it all."""

from dataclasses import dataclass
from pathlib import Path

from agents.runs.run import check_unused
from tracking.common.outputs import output_path
from tracking.config.merge import configure
from tracking.config.sources import ConfigSource
from tracking.evaluation.clips import watch
from tracking.evaluation.evaluate import evaluate
from tracking.evaluation.results import Evaluation
from tracking.pictures.plots import plot
from tracking.pilots.loading import load
from tracking.training import train
from unreal_blocks.inputs import InputError

BRIEF = {"training": {"epochs": 20, "validate_every": 20}, "scenes.training": 600}
LEVEL = "blocks"
CLIP_STEPS = 160


@dataclass(frozen=True)
class Demo:
    evaluations: dict[str, Evaluation]  # by the pilot's name
    pictures: dict[str, Path]  # by what they show


def demo(
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Demo:
    """Everything goes into the new folder `out`."""
    config = configure(config, allow_code=allow_code)
    brief: ConfigSource = [BRIEF, config]
    settings = configure(brief, seed=seed, epochs=epochs)
    if LEVEL not in settings.task_class.levels:
        raise InputError(f"task: the demo follows. For {settings.task}, use train or compare.")
    steps = min(CLIP_STEPS, settings.rules.steps)
    folder = output_path(out, "demo")
    check_unused(folder)

    runs = {
        agent: train(
            brief, agent=agent, seed=seed, epochs=epochs, out=folder / agent, progress=progress
        )
        for agent in ("dqn", "ppo")
    }
    pictures = {"Training curves": plot(*runs.values(), out=folder / "training.png")}
    trained = {agent.upper(): load(run, config, agent=agent) for agent, run in runs.items()}
    evaluations = {}
    for name, policy in (trained | {it: load(it, config) for it in ("pid", "hover")}).items():
        results = folder / "tests" / name.lower()
        evaluations[name] = evaluate(policy, level=LEVEL, seed=0, out=results, progress=False)
        if name in trained:
            pictures[f"{name}'s test episodes"] = results / "reward.png"
    clip = folder / "ppo.gif"
    pictures["Clip of PPO"] = watch(
        trained["PPO"], level="clutter", steps=steps, seed=0, out=clip, progress=progress
    )
    return Demo(evaluations, pictures)
