"""No command deletes or overwrites what it did not write, or removes what it does not replace."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, TINY, contents, scene_of, standing

import tracking
from agents.errors import RunError
from agents.runs.run import Run
from tracking import worlds
from tracking.evaluation import failures
from tracking.evaluation.files.recording import Recorder
from tracking.evaluation.results import Evaluation
from tracking.training import _keep_copies
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import save_scene

BRIEF = {"level": "open", "episodes": 3, "steps": 4, "progress": False}
FAILING = {"config": {"follow.lost_steps": 1, "follow.visible_range": 1}, **BRIEF}


def put(folder, *names):
    """Files of the user's own. Returns their contents."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b'{"mine": 1}')
    return {Path(name): b'{"mine": 1}' for name in names}


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def recorded(folder):
    return sorted(int(file.stem) for file in folder.glob("recordings/*"))


def grounded(observation):
    pytest.fail("It flew.")


def stopping(after, stop=KeyboardInterrupt):
    """A pilot that hovers for so many steps, and then raises or calls `stop`."""
    calls = iter(range(after))

    def pilot(observation):
        if next(calls, None) is None and isinstance(error := stop(), BaseException):
            raise error
        return np.zeros((len(observation), 3))

    return pilot


@pytest.mark.parametrize("options", [{}, {"record": True, "failures": True}])
def test_the_users_files_stay_whatever_their_names(tmp_path, options):
    pictures = "failures/007-hit_person.png", "failures/007-hit_person.gif"
    mine = put(tmp_path, "recordings/00007.npz", *pictures, "paths.png", "reward.pdf")
    for _ in range(2):
        tracking.evaluate("hover", out=tmp_path, **FAILING, **options)

    assert contents(tmp_path).items() > mine.items()


@pytest.mark.parametrize(
    "name",
    [
        *("summary.json", "steps.csv", "reward.png", "flights.png", "steps.csv/inside"),
        *("recordings/00001.npz", "recordings", "failures/002-hit_person.gif", "failures"),
    ],
)
def test_a_users_file_in_the_way_is_refused_before_flying(tmp_path, name):
    mine = put(tmp_path, name)
    with pytest.raises(InputError, match=r"did not write it.*Move it away, or choose another"):
        tracking.evaluate(grounded, out=tmp_path, record=True, failures=True, **BRIEF)

    assert contents(tmp_path) == mine


def test_another_programs_summary_does_not_make_its_charts_ours(command, tmp_path):
    mine = put(tmp_path, "summary.json", "reward.png")
    status, said = command("evaluate", "hover", "--figures", "pdf", "--episodes", 1, "--out", ".")

    assert (status, "summary.json: the evaluation would overwrite it" in said) == (2, True)
    assert contents(tmp_path) == mine


def test_a_file_that_the_user_has_changed_is_theirs(tmp_path):
    result = tracking.evaluate("hover", out=tmp_path, record=True, **BRIEF)
    mine = put(tmp_path, "reward.png", "recordings/00002.npz")
    with pytest.raises(InputError, match=r"reward\.png"):
        result.save(tmp_path)
    tracking.evaluate("hover", out=tmp_path, record=True, figures="svg", **BRIEF | {"episodes": 1})

    assert contents(tmp_path).items() > mine.items()
    assert recorded(tmp_path) == [0, 2]


def test_a_file_that_appears_in_flight_costs_neither_itself_nor_the_results(tmp_path):
    with pytest.raises(InputError, match=r"steps\.csv"):
        tracking.evaluate(stopping(1, lambda: put(tmp_path, "steps.csv")), out=tmp_path, **BRIEF)

    assert (tmp_path / "steps.csv").read_bytes() == b'{"mine": 1}'
    assert summary_in(tmp_path / "partial")["episodes"] == 3


def test_recordings_and_pictures_outlast_plain_results_which_disown_them(tmp_path, caplog):
    first = tracking.evaluate("hover", out=tmp_path, record=True, failures=True, **FAILING)
    saved, before = summary_in(tmp_path), contents(tmp_path)
    extras = {name: content for name, content in before.items() if len(name.parts) == 2}
    for _ in range(2):
        later = tracking.evaluate("pid", out=tmp_path, **BRIEF)

    assert len(extras) == 3 + 6
    assert contents(tmp_path).items() > extras.items()
    assert summary_in(tmp_path)["earlier"] == {"recordings": saved, "failures": saved}
    assert ("earlier" in first.summary, "earlier" in later.summary) == (False, True)
    assert f"{tmp_path / 'recordings'} is from an earlier evaluation" in caplog.text

    tracking.evaluate("pid", out=tmp_path, record=True, **BRIEF | {"episodes": 2})
    assert recorded(tmp_path) == [0, 1]  # never a mix of two evaluations
    assert summary_in(tmp_path)["earlier"] == {"failures": saved}
    tracking.evaluate("hover", out=tmp_path, failures=True, **FAILING | {"episodes": 1})
    assert list(summary_in(tmp_path)["earlier"]) == ["recordings"]
    assert len(list(tmp_path.glob("failures/*"))) == 2


def test_earlier_pictures_stay_until_the_new_ones_are_drawn(tmp_path, monkeypatch):
    tracking.evaluate("hover", out=tmp_path, failures=True, **FAILING)
    before = contents(tmp_path / "failures")
    monkeypatch.setattr(failures, "film", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        tracking.evaluate("pid", out=tmp_path, failures=True, **FAILING)
    summary = summary_in(tmp_path)

    assert contents(tmp_path / "failures") == before
    assert (summary["policy"], summary["earlier"]["failures"]["policy"]) == ("pid", "hover")


@pytest.fixture
def stored(tmp_path):
    """Version 0.2 wrote it, of two episodes that were lost, with --record and --failures."""
    return shutil.copytree(DATA / "evaluation-0.2", tmp_path / "stored")


def test_a_plain_evaluation_keeps_the_recordings_and_pictures_of_version_0_2(stored):
    before, summary = contents(stored), summary_in(stored)
    tracking.evaluate("pid", out=stored, **BRIEF)

    assert {name.name for name, content in before.items() - contents(stored).items()} == {
        *("summary.json", "steps.csv", "reward.png", "flights.png")
    }
    assert summary_in(stored)["earlier"] == {"recordings": summary, "failures": summary}


def test_those_of_version_0_2_are_replaced_and_the_users_among_them_are_not(stored):
    mine = put(stored, "failures/001-hit_person.png", "recordings/00002.npz")
    shutil.copy(stored / "recordings/00000.npz", stored / "recordings/00001.npz")
    tracking.evaluate("pid", out=stored, record=True, failures=True, **FAILING | {"episodes": 1})

    assert contents(stored).items() > mine.items()
    assert recorded(stored) == [0, 1, 2]
    assert [it.name for it in stored.glob("failures/001*")] == ["001-hit_person.png"]
    assert "earlier" not in summary_in(stored)


def test_a_save_that_died_half_way_does_not_block_the_next(tmp_path, monkeypatch):
    def move(draft, path):
        if path.name == "flights.png":
            raise OSError("The power is gone.")
        draft.replace(path)

    tracking.evaluate("hover", out=tmp_path, **BRIEF)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", move)
        with pytest.raises(OSError, match="power"):
            tracking.evaluate("pid", out=tmp_path, **BRIEF)
    assert not (tmp_path / "summary.json").exists()

    tracking.evaluate("random", out=tmp_path, **BRIEF)
    assert summary_in(tmp_path)["policy"] == "random"


@pytest.fixture
def cut_short(tmp_path, monkeypatch):
    """Records 7 episodes of 4 steps, two at a time, with a pilot that raises `error`."""
    monkeypatch.setattr(worlds, "MAX_TEST_BATCH", 2)

    def fly(after, error=KeyboardInterrupt):
        with pytest.raises(error):
            tracking.evaluate(
                stopping(after, error), out=tmp_path, record=True, **BRIEF | {"episodes": 7}
            )

    return fly


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_what_is_kept_of_an_evaluation_has_its_recordings(tmp_path, cut_short, caplog, error):
    cut_short(9, error)
    first = contents(tmp_path)
    assert (summary_in(tmp_path)["episodes"], recorded(tmp_path)) == (4, [0, 1, 2, 3])
    assert "has the first 4 episodes, with their recordings" in caplog.text

    for after, episodes in (13, 6), (5, 2):
        cut_short(after, error)
        assert summary_in(tmp_path / "partial")["episodes"] == episodes
        assert recorded(tmp_path / "partial") == list(range(episodes))
    assert contents(tmp_path).items() > first.items()
    assert not list(tmp_path.rglob(".draft*"))


def test_an_episode_whose_recording_was_cut_off_is_not_kept(tmp_path, cut_short, monkeypatch):
    def save(self, member, episode, save=Recorder.save):
        if episode == 3:
            raise KeyboardInterrupt
        save(self, member, episode)

    monkeypatch.setattr(Recorder, "save", save)
    cut_short(99)

    assert (summary_in(tmp_path)["episodes"], recorded(tmp_path)) == (2, [0, 1])


@pytest.mark.parametrize("name", ["partial", "partial/steps.csv"])
def test_a_users_own_partial_is_passed_over(tmp_path, cut_short, name):
    tracking.evaluate("hover", out=tmp_path, **BRIEF)
    mine = put(tmp_path, name)
    cut_short(5)

    assert contents(tmp_path).items() > mine.items()
    assert recorded(tmp_path / "partial-2") == [0, 1]


def test_ctrl_c_waits_while_results_are_saved(tmp_path, monkeypatch):
    def chart(self, name, chart=Evaluation.chart):
        signal.raise_signal(signal.SIGINT)
        return chart(self, name)

    monkeypatch.setattr(Evaluation, "chart", chart)
    with pytest.raises(KeyboardInterrupt):
        tracking.evaluate("hover", out=tmp_path, record=True, **BRIEF)

    assert (summary_in(tmp_path)["episodes"], recorded(tmp_path)) == (3, [0, 1, 2])


def test_the_users_empty_runs_folder_stays(command, tmp_path):
    (tmp_path / "runs").mkdir()

    assert command("evaluate", "nowhere")[0] == 2
    assert [it.name for it in tmp_path.rglob("*")] == ["runs"]


@pytest.fixture
def run(tmp_path):
    return Run(shutil.copytree(DATA / "format-1/dqn", tmp_path / "run"))


def test_resuming_leaves_the_users_files_in_a_run(run):
    checkpoint = (run.checkpoint_folder / "epoch-0000002.npz").read_bytes()
    put(run.folder, ".draft-thesis.tex", ".draft-1-clip.gif", "checkpoints/.draft-notes")
    put(run.folder, "tensorboard/notes.txt", "tensorboard/events.out.tfevents.1.mine.2.0.v2")
    put(run.checkpoint_folder, "epoch-0000000.npz", "epoch-0000009.damaged")
    for name in "epoch-0000002-keep.npz", "epoch-best.npz":
        (run.checkpoint_folder / name).write_bytes(checkpoint)
    stored = contents(DATA / "format-1/dqn")
    mine = {name: content for name, content in contents(run.folder).items() if name not in stored}
    left = put(run.folder, ".draft-7-best.npz", "checkpoints/.draft-7-epoch-0000003.npz")
    (run.checkpoint_folder / "epoch-0000009.npz").write_bytes(b"damaged")
    for epochs in 3, 4:
        tracking.train(out=run.folder, resume=True, epochs=epochs, progress=False)

    assert contents(run.folder).items() > mine.items()
    assert not contents(run.folder).keys() & left.keys()
    assert (run.checkpoint_folder / "epoch-0000009-2.damaged").read_bytes() == b"damaged"
    assert len(list(run.tensorboard_folder.iterdir())) == 3
    assert run.read_log()["epoch"].tolist() == [1, 2, 3, 4]


def test_a_run_without_checkpoints_is_not_started_over(run):
    shutil.rmtree(run.checkpoint_folder)
    run.latest_file.unlink()
    before = contents(run.folder)
    with pytest.raises(RunError, match="no whole checkpoint"):
        tracking.train(out=run.folder, resume=True, epochs=3, progress=False)

    assert contents(run.folder).items() >= before.items()


def test_a_folder_with_the_users_own_configuration_is_no_run(tmp_path):
    (tmp_path / "config.toml").write_text(TINY)
    with pytest.raises(InputError, match="`train` did not write it"):
        tracking.train(out=tmp_path, resume=True, progress=False)

    assert contents(tmp_path) == {Path("config.toml"): TINY.encode()}


def test_copying_scenes_into_a_run_removes_nothing(tmp_path):
    save_scene(scene_of(standing(4, 0)), tmp_path / "yard.toml")
    mine = put(tmp_path, "scenes.part/a.toml")
    _keep_copies(tmp_path / "yard.toml", tmp_path / "scenes")

    assert contents(tmp_path).items() > mine.items()


def test_an_export_does_not_overwrite_what_appears_meanwhile(tmp_path, monkeypatch):
    def export(*arguments):
        put(tmp_path / "export", "policy.json")
        return {}

    monkeypatch.setattr("agents.export.export", export)
    with pytest.raises(RunError, match="already exists"):
        tracking.export(DATA / "format-1/dqn", out=tmp_path / "export")

    assert contents(tmp_path) == {Path("export/policy.json"): b'{"mine": 1}'}
