"""A trial is one combination with one seed. Its run and its test are each made once, and kept."""

import dataclasses
import functools
import hashlib
import importlib.util
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.runs.files import drafts_in
from agents.runs.run import Run
from tracking.common.outputs import save
from tracking.common.progress import announce_duration
from tracking.config.backends import BUILT_IN, TIMEOUTS, is_about_backend
from tracking.config.merge import code_in, configure, merge
from tracking.config.schema import Config, differences, flatten, in_effect
from tracking.config.sources import AirSims, config_source, run_source
from tracking.envs.scenes import read_scenes
from tracking.evaluation.evaluate import check_episodes, evaluate
from tracking.experiments.plan import folder_name
from tracking.experiments.workers.job import Files, unpack
from tracking.pilots.baselines import baselines_for
from tracking.pilots.loading import load
from tracking.worlds import world_for_episodes
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import scene_files

Summary = dict[str, Any]

PACKAGES = "agents", "tracking", "unreal_blocks"


class Trial:
    def __init__(self, folder: Path, label: str, config: Config, seed: int) -> None:
        self.label, self.seed = label, seed
        place = Path(folder_name(label), f"seed-{seed}")
        self.run, self.test_folder = Run(folder / "runs" / place), folder / "tests" / place
        self._scenes = config.scenes.path
        # Training is always in the built-in world, on copies of the user's scenes.
        self._config = configure([config, BUILT_IN], seed=seed, scenes=self._scenes and "scenes")

    def __str__(self) -> str:
        return f"{self.label}, seed {self.seed}"

    def is_trained(self) -> bool:
        if not self.run.folder.exists():
            return False
        saved = run_source(self.run)
        # Reading it imports its task and its terms, so those are compared as text first.
        ours = code_in(flatten(self._config).items())
        changed = [key for key, it in saved.items() if code_in([(key, it)]) - ours]
        changed = changed or [
            key
            for key in differences(merge(saved=saved, allow_code=True), self._config)
            if not is_about_backend(key)  # Those are for the tests alone.
        ]
        copies = self._scenes and self.run.folder / "scenes"
        if not changed and _contents(self._scenes) != _contents(copies):
            changed = ["set of scenes"]
        if changed:
            raise InputError(
                f"{self.run.folder}: was trained with another {changed[0]}. "
                "Give the same options as then, or choose another --out."
            )
        return True

    def inputs(self, scenes: Files) -> Files:
        return scenes | {"config.toml": self._config.to_toml().encode()}

    def keep(self, files: Files) -> None:
        """The folder appears whole, so that its being there means done."""
        with drafts_in(self.run.folder.parent) as scratch:
            unpack(files, scratch / "run")
            (scratch / "run").rename(self.run.folder)


def scene_files_for_job(path: str, config: Config) -> Files:
    """The user's training scenes, checked, as a job takes them."""
    if path:
        read_scenes(path, config)
    return {f"scenes/{number:06}.toml": it for number, it in enumerate(_contents(path))}


def _contents(scenes: str | Path) -> list[bytes]:
    return [file.read_bytes() for file in scene_files(scenes)] if scenes else []


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """The episodes that every pilot flies, and the one set of rules that scores them."""

    config: Config  # for the baselines
    options: dict[str, Any]  # of `load`
    episodes: int | None
    backend: str  # The stand-in and real AirSim may take turns at one address.

    @classmethod
    def like(
        cls,
        config: Config,
        *,
        level: str | Sequence[str] | None = None,
        scenes: str | Path | None = None,
        steps: int | None = None,
        episodes: int | None = None,
        airsim: AirSims = None,
        gazebo: str | Path | None = None,
        target: str | None = None,
        runs: int = 1,
        progress: bool = False,
    ) -> "Benchmark":
        """What is not given comes from `config`. `runs` will take it, beside the baselines."""
        options = {
            "test_level": level or (None if scenes else config.test_levels),
            "scenes": scenes,
            "noisy": config.noisy == 1,  # A share of noisy episodes is for training alone.
            "steps": config.rules.steps if steps is None else steps,
            "airsim": airsim or None,
            "gazebo": gazebo,
            "target": target,
        }
        training_only = {"seed": 0, "scenes.path": "", f"{config.task_class.name}.reward": ""}
        baseline = configure([config, training_only], **options)
        pilots = runs + len(baselines_for(baseline))
        count = check_episodes(episodes, baseline, pilots)
        flights = pilots * (len(scene_files(scenes)) if scenes else count)
        with world_for_episodes(baseline, baseline.capabilities.copies or 1, airsim) as world:
            announce_duration(world, flights, flights * baseline.rules.steps, progress)
            return cls(baseline, options, None if scenes else count, world.backend)

    def summary(self, policy: Run | str, folder: Path) -> Summary:
        """From `folder`, if that holds this very test of this very policy."""
        shared = f"{self.config.task_class.name}.", "sensor.", "scenes.clothes"
        rules = {key: it for key, it in flatten(self.config).items() if key.startswith(shared)}
        where = {key: it for key, it in flatten(self.config).items() if is_about_backend(key)}
        if isinstance(policy, str):  # The filter is part of a pilot, and not of the test.
            unfiltered = config_source(self.config).without("control.safety_filter")
            loaded = load(policy, unfiltered, **self.options)
        else:  # Its code is the user's own: `is_trained` has checked that.
            loaded = load(policy, where, **self.options, allow_code=True)
            # One set of rules scores every run, also one that was trained for others.
            loaded = dataclasses.replace(loaded, config=configure([loaded.config, rules]))
        settings = {key: it for key, it in in_effect(loaded.config).items() if key not in TIMEOUTS}
        asked = hashlib.sha256(repr((settings, self.episodes, self.backend)).encode())
        weights = [] if isinstance(policy, str) else [policy.best_file.read_bytes()]
        modules = {*PACKAGES, *(name.partition(":")[0] for name in code_in(settings.items()))}
        code = map(_source_code, sorted(modules))
        for content in *code, *weights, *_contents(loaded.config.scenes.path):
            asked.update(content)

        stamp, summary = folder / ".asked", folder / "summary.json"
        if not (stamp.exists() and summary.exists() and stamp.read_bytes() == asked.digest()):
            stamp.unlink(missing_ok=True)
            airsim = self.options["airsim"]  # It may hold clients, which a configuration cannot.
            evaluate(loaded, airsim=airsim, episodes=self.episodes, out=folder, progress=False)
            save(stamp, asked.digest())
        return json.loads(summary.read_bytes())


@functools.cache
def _source_code(module: str) -> bytes:
    """A digest of a module's or a package's files. Another version may score differently."""
    spec = importlib.util.find_spec(module)
    folders = (spec and spec.submodule_search_locations) or ()
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    files = files or [Path(spec.origin)] if spec and spec.origin and spec.has_location else files
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
