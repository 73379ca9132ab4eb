"""Stored results survive interruptions, full disks, links and readers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, contents, python, scene_of, standing

import tracking
from agents.errors import RunError
from agents.runs.run import Run, load_arrays
from tracking import worlds
from tracking.pilots.exported import export_folder
from tracking.pilots.pid import pid
from tracking.training import _keep_copies
from unreal_blocks.scene import save_scene

STORED = DATA / "format-1"


def interrupted_after(steps):
    calls = iter(range(steps))

    def pilot(observation):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return pid(observation, tracking.Config())

    return pilot


def test_an_interrupted_batch_saves_no_score_for_its_failures_end_first(tmp_path):
    whole = tracking.evaluate("pid", level="dense", episodes=4, seed=1).flights
    stop = interrupted_after(len(whole[0]) + 1)
    with pytest.raises(KeyboardInterrupt):
        tracking.evaluate(stop, level="dense", episodes=4, seed=1, out=tmp_path)

    assert len(whole[0]) + 1 < max(map(len, whole))
    assert not contents(tmp_path)


def test_whole_batches_are_kept_beside_earlier_results(tmp_path, monkeypatch):
    monkeypatch.setattr(worlds, "MAX_TEST_BATCH", 2)
    options = {"level": "open", "episodes": 4, "steps": 5, "out": tmp_path}
    tracking.evaluate("pid", **options)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        tracking.evaluate(interrupted_after(7), **options)
    partial = json.loads((tmp_path / "partial/summary.json").read_text())

    assert contents(tmp_path).items() > before.items()
    assert (partial["episodes"], partial["episodes_asked_for"]) == (2, 4)


def on_a_full_disk(folder, line, size):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return python("-m", "tracking", *line.split(), cwd=folder, preexec_fn=limit)


def test_a_full_disk_never_mixes_old_and_new_results(tmp_path):
    tracking.evaluate("hover", episodes=1, steps=2, out=tmp_path)
    before = contents(tmp_path)
    # steps.csv fits, and the chart does not.
    result = on_a_full_disk(tmp_path, "evaluate pid --episodes 1 --steps 3 --out .", 9000)

    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert contents(tmp_path) == before


def test_an_export_on_a_full_disk_says_so_and_leaves_nothing(tmp_path):
    tracking.evaluate("hover", episodes=1, steps=2)  # Kernels are cached now.
    result = on_a_full_disk(tmp_path, f"export {STORED / 'ppo'} --out export", 30_000)

    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert "No space left" in result.stderr
    assert not contents(tmp_path)


def test_a_damaged_export_is_refused(tmp_path):
    export = shutil.copytree(export_folder("pretrained"), tmp_path / "export")
    model = bytearray((export / "policy.tflite").read_bytes())
    model[20_000:24_096] = bytes(4096)
    (export / "policy.tflite").write_bytes(model)

    with pytest.raises(RunError, match="damaged"):
        tracking.evaluate(export, episodes=1)
    with pytest.raises(RunError, match="damaged"):
        tracking.Follower(export, (0, 0, 1, 1))


@pytest.fixture
def run(tmp_path):
    return Run(shutil.copytree(STORED / "dqn", tmp_path / "run"))


@pytest.mark.parametrize("name", ["checkpoints", "tensorboard", ".lock", "scenes.part"])
def test_a_link_out_of_a_run_is_not_written_through(run, tmp_path, name):
    outside = shutil.copytree(run.checkpoint_folder, tmp_path / "outside")
    shutil.rmtree(run.folder / name, ignore_errors=True)
    (run.folder / name).symlink_to(next(outside.iterdir()) if name == ".lock" else outside)
    before = contents(outside)

    with pytest.raises(RunError, match=f"{name}: is a link out of"):
        tracking.train(out=run.folder, resume=True, epochs=3)
    assert contents(outside) == before


def test_a_link_to_a_file_is_replaced_and_its_target_kept(run, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    for file in run.log_file, run.best_file, run.config_file:
        file.symlink_to(file.rename(outside / file.name))
    before = contents(outside)
    tracking.train(out=run.folder, resume=True, epochs=3)

    assert contents(outside) == before
    assert len(run.read_log()["epoch"]) == 3


def test_a_link_among_half_copied_scenes_is_not_written_through(tmp_path):
    save_scene(scene_of(standing(4, 0)), scene := tmp_path / "yard.toml")
    (outside := tmp_path / "outside.txt").write_text("mine")
    (tmp_path / "scenes.part").mkdir()
    (tmp_path / "scenes.part" / "scene.toml").symlink_to(outside)
    _keep_copies(scene, tmp_path / "scenes")

    assert outside.read_text() == "mine"
    assert (tmp_path / "scenes" / "scene.toml").read_bytes() == scene.read_bytes()


def test_a_reader_that_holds_its_files_does_not_end_a_training(run, monkeypatch):
    """Windows refuses to write or replace a file that another program has open."""
    held = {run.log_file, run.best_file, run.latest_file}
    replace, open_file = Path.replace, Path.open

    def check(path):
        if path in held:
            raise PermissionError(13, "in use", str(path))

    def on_epoch(run):
        seen.append(len(run.read_log()["epoch"]))
        if len(seen) == 2:
            held.clear()

    monkeypatch.setattr(Path, "replace", lambda self, to: check(to) or replace(self, to))
    monkeypatch.setattr(
        Path,
        "open",
        lambda self, mode="r", *more, **named: (
            ("a" in mode and check(self)) or open_file(self, mode, *more, **named)
        ),
    )
    seen = []
    tracking.train(out=run.folder, resume=True, epochs=5, on_epoch=on_epoch)

    assert seen == [2, 2, 5]
    assert np.array_equal(run.read_log()["epoch"], [1, 2, 3, 4, 5])
    assert load_arrays(run.latest_file)[1] == 5
