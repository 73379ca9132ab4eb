import json
import shutil

import cv2
import numba
import numpy as np
import pytest
from helpers import SCENE_FILE, TINY, python
from PIL import Image

import tracking
from agents.runs.run import Run
from tracking.common import compiling, progress
from tracking.common.outputs import output_path, release_unused
from tracking.pictures.plots import training_curves
from unreal_blocks.inputs import read_toml


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("démo [1] $x$")
    (folder / "tiny.toml").write_text(TINY)
    result = python("-m", "tracking", "demo", "--config", "tiny.toml", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "runs" / "demo-1", result


def test_the_demo_ends_with_a_table_and_its_pictures(demo):
    folder, result = demo
    lines = result.stdout.splitlines()
    pictures = [line.split()[-1] for line in lines if line.endswith((".png", ".gif"))]

    assert [line.split()[0] for line in lines if "[0." in line] == ["DQN", "PPO", "pid", "hover"]
    assert "not training seeds" in result.stdout
    assert "flew by the classic rules." in result.stdout
    assert [line.split()[-1] for line in lines if "[0." in line] == ["off"] * 4  # the filter
    assert len(pictures) == 4
    assert all(np.ptp(Image.open(folder.parents[1] / picture)) for picture in pictures)


def test_it_prints_nothing_but_progress_on_standard_error(demo):
    titles = {line.split()[0] for line in demo[1].stderr.splitlines()}

    assert titles - {"Steps", "Compiling"} == {"DQN", "PPO"}


def test_a_run_keeps_its_whole_configuration(demo):
    stored = read_toml(demo[0] / "dqn" / "config.toml", 4)

    assert (stored["format"], stored["written_by"], stored["backend"]) == (4, "train", "builtin")
    assert stored["chosen"]["agent"] == stored["resolved"]["agent"] == "dqn"
    assert stored["resolved"]["dqn"]["double"]
    assert "double" not in stored["chosen"].get("dqn", {})


def test_a_moved_run_gives_the_same_score(demo, command, tmp_path):
    shutil.copytree(demo[0] / "ppo", tmp_path / "moved")
    status, printed = command("evaluate", "moved", "--level", "blocks", "--out", "again")
    before, after = (  # Two processes may compile a kernel differently, in the last bit.
        json.loads((folder / "summary.json").read_text(), parse_float=lambda it: f"{float(it):.6g}")
        for folder in (demo[0] / "tests" / "ppo", tmp_path / "again")
    )

    assert status == 0
    assert "Closest approach" in printed
    assert after == before | {"policy": "moved"}


def test_train_on_a_scene_file_and_never_over_a_run(command, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    (tmp_path / "yard.toml").write_text(SCENE_FILE)
    train = "train", "--config", "tiny.toml", "--scenes", "yard.toml", "--out", "run"
    assert command(*train, "--set", "actions=discrete", "--epochs", 2)[0] == 0
    log = (tmp_path / "run/log.csv").read_bytes()

    status, printed = command(*train)
    assert status == 2
    assert "run: already exists" in printed
    assert (tmp_path / "run/log.csv").read_bytes() == log
    assert Run("run").read_log()["steps"].tolist() == [1024, 2048]


def test_the_curves_show_each_runs_log_under_its_own_name(demo, tmp_path):
    runs = [Run(demo[0] / "dqn"), Run(shutil.copytree(demo[0] / "ppo", tmp_path / r"_$\x$"))]
    figure = training_curves(runs)
    figure.draw_without_rendering()

    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["dqn", r"_$\x$"]
    for axes, column in zip(figure.axes, ["reward_min", "reward_max", "reward_mean"], strict=True):
        drawn = [line.get_ydata().tolist() for line in axes.lines]
        assert drawn == [run.read_log()[column].tolist() for run in runs]


@pytest.mark.parametrize("name", ["-clip %d.GIF", "clip.mp4"])
def test_watch_films_every_step(tmp_path, name):
    path = tracking.watch("pid", level="open", steps=6, out=tmp_path / name)
    video, frames = cv2.VideoCapture(str(path.rename(tmp_path / f"plain{path.suffix}"))), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)

    assert np.shape(frames) == (1 + 6 + 10, 320, 960, 3)  # The ending is held for a second.
    blue, green, red = frames[0][24:, :320].T.astype(int)
    assert ((red > 220) & (green > 200) & (blue < 120)).sum() > 100  # the yellow box


@pytest.mark.parametrize("name", ["clip.gif", "clip.mp4"])
def test_a_clip_that_cannot_be_written_leaves_the_old_one(tmp_path, name):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    tracking.watch("pid", level="open", steps=2, out=tmp_path / name)  # Kernels are cached now.
    before = (tmp_path / name).read_bytes()
    line = f"-m tracking watch pid --steps 9 --out {name}"
    result = python(*line.split(), cwd=tmp_path, preexec_fn=limit)

    assert (result.returncode, "Is the disk full?" in result.stderr) == (1, True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_commands_side_by_side_get_outputs_of_their_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    paths = [output_path(None, "clip", suffix) for suffix in (".gif", ".gif", "", "")]
    paths[1].write_text("used")
    (paths[2] / "file").touch()
    release_unused()

    assert [path.name for path in paths] == ["clip-1.gif", "clip-2.gif", "clip-1", "clip-2"]
    assert [path.exists() for path in paths] == [False, True, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --scenes nobody.toml", "nobody.toml: person.target"),
        ("evaluate pid --scenes nobody.toml", "nobody.toml: person.target"),
        ("watch pid --scenes missing.toml", "missing.toml: cannot be read"),
        ("train --config nobody.toml", "nobody.toml: drone: this is a scene"),
        ("train --set ppo.clip=nan", "ppo.clip: Expected"),
        ("train --set ppo.clip", "KEY=VALUE"),
        ("train --epochs 0", "training.epochs"),
        ("train --out nobody.toml/run", "nobody.toml: is a file"),
        ("evaluate nowhere", "nowhere: is not a run"),
        ("evaluate pid --level jungle", "open, blocks, clutter, dense, crowd"),
        ("evaluate pid --episodes 0", "episodes: found 0"),
        ("evaluate pid --episodes 20000 --steps 9000", "steps in all"),
        ("watch pid --out clip.avi", ".gif or .mp4"),
        ("watch pid --episode -1", "episode: found -1"),
        ("watch pid --view side", "chase, camera, depth, map"),
        ("watch pid --size 9000", "size: found 9000"),
        ("watch pid --size 1080", "end --out in .mp4"),
        ("evaluate pid --figures jpg", "png, pdf, svg"),
        ("plot .", "has no log.csv"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, tmp_path, arguments, message):
    (tmp_path / "nobody.toml").write_text(SCENE_FILE.replace("target = true", ""))
    status, printed = command(*arguments.split())

    assert status == 2
    assert message in printed
    assert [file.name for file in tmp_path.iterdir()] == ["nobody.toml"]


def test_settings_that_do_not_fit_the_policy_are_refused(demo, command):
    status, printed = command("evaluate", demo[0] / "ppo", "--set", "perception.sectors=16")

    assert status == 2
    assert "perception.sectors: this policy was trained with 32" in printed


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import tracking.cli.commands", {"tensorflow", "numba", "matplotlib"}),
        ("import tracking; tracking.evaluate('pid', episodes=1); tracking.plot", {"tensorflow"}),
    ],
)
def test_slow_libraries_load_only_when_needed(code, unwanted):
    loaded = python("-c", f"{code}; import sys; print(*sys.modules)").stdout.split()

    assert "tracking" in loaded
    assert not unwanted & set(loaded)


def test_importing_tensorflow_first_gets_one_clear_message():
    result = python("-c", "import tensorflow, tracking; tracking.make_env()")

    assert "import this package first" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("line", "status"),
    [("watch pretrained --steps 2", 0), ("train", 2), ("compare", 2), ("demo", 2)],
)
def test_without_tensorflow_it_flies_and_says_in_one_line_what_training_needs(
    tmp_path, line, status
):
    hide = "import sys; sys.modules['tensorflow'] = sys.modules['tf_agents'] = None"
    code = f"{hide}; from tracking.cli.commands import main; main()"
    result = python("-c", code, *line.split(), cwd=tmp_path)

    assert result.returncode == status, result.stderr
    if status:
        assert "pip install --no-deps tf-agents" in result.stderr
        assert (len(result.stderr.splitlines()), list(tmp_path.iterdir())) == (1, [])


def test_a_long_compilation_is_announced_once(capsys, monkeypatch):
    monkeypatch.setattr(compiling, "NOTICEABLE", 0)
    monkeypatch.setattr(compiling._Compiling, "said", False)
    with progress.progress_bar("Steps", 1, show=True):
        assert [numba.njit(lambda x: x + 1)(it) for it in (1, 1.5)] == [2, 2.5]

    assert capsys.readouterr().err.count("Compiling for this machine") == 1


def test_input_that_ends_too_soon_is_not_taken_for_the_users_abort(command, tmp_path):
    (tmp_path / "cut_short.py").write_text("import pickle\nfly = lambda seen: pickle.loads(b'')")
    status, printed = command("evaluate", "cut_short:fly", "--episodes", 1)

    assert status == 1
    assert "ended too soon (Ran out of input)" in printed
