import csv
import dataclasses
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client
from helpers import SCENE_FILE, TINY, python
from simulators import Simulator

import tracking
from agents.runs.run import Run
from tracking.experiments import trials
from tracking.experiments.plan import make_plan
from tracking.experiments.trials import Benchmark
from unreal_blocks.inputs import InputError

MINE = """
import os, pathlib, signal, time

def broken(step):
    raise ArithmeticError("no reward today")

def fragile(step):
    "Its first process is killed."
    if not (mark := pathlib.Path(__file__).with_name("died")).exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return step.shaped_reward

def stuck(step):
    "Its first process says who it is, and hangs."
    if not (mark := pathlib.Path(__file__).with_name("stuck")).exists():
        mark.write_text(str(os.getpid()))
        time.sleep(600)
    return step.shaped_reward
"""
LINE = "compare --config tiny.toml --agent dqn --seeds 2 --episodes 4 --out out"
SWEEP = "--sweep follow.reward=mine:broken,mine:fragile"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def prepare(folder):
    (folder / "mine.py").write_text(MINE)
    (folder / "tiny.toml").write_text(TINY)
    (folder / "yard.toml").write_text(SCENE_FILE)
    return folder


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home = prepare(tmp_path_factory.mktemp("comparé [1]"))
    return home, python("-m", "tracking", *LINE.split(), *SWEEP.split(), cwd=home)


def test_a_failed_run_is_reported_and_a_killed_one_tried_again(first):
    home, result = first
    results = rows(home / "out" / "results.csv")

    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert result.stderr.count("Trying again") == 1
    assert result.stdout.count("ArithmeticError: no reward today") == 2
    assert [(row["pilot"], row["seeds"]) for row in results] == [
        ("dqn follow.reward=mine:fragile", "2"),
        *((name, "0") for name in ("hover", "random", "pid", "planner")),
    ]
    assert "too few seeds to tell" in result.stdout
    for name in "results.md", "results.tex", "curves.png", "curves.pdf", "differences.csv":
        assert (home / "out" / name).stat().st_size > 200


def test_the_table_holds_what_evaluate_gives(first):
    out = first[0] / "out"
    runs = sorted(out.glob("runs/*/seed-*"))
    scores = [tracking.evaluate(it, episodes=4).summary["reward_percent"] for it in runs]
    pid = tracking.evaluate("pid", episodes=4, steps=20).summary["reward_percent"]
    table = [float(row["reward_percent"]) for row in rows(out / "results.csv")]

    assert scores[0] != scores[1]
    assert (table[0], table[-2]) == pytest.approx((np.mean(scores), pid), rel=1e-5)


@pytest.fixture
def again(first, command, tmp_path):
    """The same command on a copy, without the combination that fails."""
    shutil.copytree(first[0], tmp_path, dirs_exist_ok=True)
    return lambda *more: command(*LINE.split(), "--sweep", "follow.reward=mine:fragile", *more)


def test_run_again_it_does_only_what_is_missing(again, tmp_path):
    def changed():
        files = [*tmp_path.glob("out/*/*/*/*.npz"), *tmp_path.rglob("summary.json")]
        return {file.parts[-4:-1:2] for file in files if file.stat().st_mtime > began}

    began, before = time.time(), rows(tmp_path / "out" / "results.csv")
    shutil.rmtree(next(tmp_path.glob("out/tests/*/seed-1")))
    assert again("--set", "sac.minibatch=9")[0] == 0  # which these runs never read
    assert changed() == {("tests", "seed-1")}
    assert rows(tmp_path / "out" / "results.csv") == before


def test_another_test_needs_no_training_and_may_be_in_airsim(again, tmp_path):
    began = time.time()
    with Simulator().serving(0) as address:
        status, _ = again("--airsim", address, "--steps", 3, "--test-level", "open")
    summaries = [json.loads(file.read_text()) for file in tmp_path.rglob("summary.json")]

    assert status == 0
    assert [(it["backend"], it["scenes"], it["steps"]) for it in summaries] == [
        ("airsim-stand-in", "open", 3)
    ] * 6
    assert all(file.stat().st_mtime < began for file in tmp_path.rglob("best.npz"))


@pytest.fixture
def flown(monkeypatch):
    """The folder of each test that a benchmark flies."""
    folders = []

    def evaluate(*arguments, out, **options):
        folders.append(out)
        tracking.evaluate(*arguments, out=out, **options)

    monkeypatch.setattr(trials, "evaluate", evaluate)
    return folders


def test_scores_of_another_backend_at_the_same_address_are_not_reused(tmp_path, flown):
    config = tracking.configure(steps=2, level="open")
    with Simulator().serving(0) as address:
        benchmark = Benchmark.like(config, episodes=1, airsim=address)
        dataclasses.replace(benchmark, backend="airsim").summary("hover", tmp_path)

        assert (
            benchmark.summary("hover", tmp_path)["backend"]
            == benchmark.backend
            == "airsim-stand-in"
        )
    assert flown == [tmp_path] * 2


def test_scores_of_another_version_of_the_code_are_not_reused(tmp_path, monkeypatch, flown):
    benchmark = Benchmark.like(tracking.configure(steps=2), episodes=1)
    benchmark.summary("hover", tmp_path)
    assert benchmark.summary("hover", tmp_path)["episodes"] == 1
    assert flown == [tmp_path]

    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda it: read(it) + b"#" * (it.name == "flight.py"))
    trials._source_code.cache_clear()
    assert benchmark.summary("hover", tmp_path)["episodes"] == 1
    assert flown == [tmp_path] * 2
    trials._source_code.cache_clear()


def test_runs_of_other_settings_are_neither_reused_nor_replaced(again):
    status, said = again("--set", "dqn.discount=0.5")

    assert status == 2
    assert "was trained with another dqn.discount" in said


def test_a_table_that_the_user_has_edited_is_not_overwritten(again, tmp_path):
    with (table := tmp_path / "out/results.md").open("a") as file:
        file.write("My conclusions.")
    status, said = again("--seeds", 3)

    assert (status, "results.md: the comparison would overwrite it" in said) == (2, True)
    assert table.read_text().endswith("My conclusions.")
    assert not list(tmp_path.glob("out/runs/*/seed-2"))


def test_a_comparison_without_lists_of_its_files_is_known_by_their_content(again, tmp_path):
    for listing in tmp_path.rglob(".*-files.json"):
        listing.unlink()
    (mine := tmp_path / "out/paths.png").write_bytes((tmp_path / "out/curves.png").read_bytes())

    assert again("--steps", 3)[0] == 0
    assert {row["steps"] for row in rows(tmp_path / "out/results.csv")} == {"3"}
    assert mine.exists()


def test_a_stopped_job_removes_its_own_folder_wherever_the_users_code_has_gone(tmp_path, start):
    (prepare(tmp_path) / "mine.py").write_text(MINE + "os.chdir(pathlib.Path(__file__).parent)")
    line = f"{LINE} --seeds 1 --episodes 1 --set follow.reward=mine:stuck"
    comparing, mark = start("tracking", *line.split(), cwd=tmp_path), tmp_path / "stuck"
    trainer = psutil.Process(int(until(lambda: mark.exists() and mark.read_text())))
    comparing.kill()
    until(lambda: not trainer.is_running() or trainer.status() == psutil.STATUS_ZOMBIE)

    assert (tmp_path / "yard.toml").read_text() == SCENE_FILE


def test_a_comparison_of_a_newer_format_is_left_alone(again, tmp_path):
    (marker := tmp_path / "out" / "comparison.json").write_text('{"format": 2}')

    assert again()[0] == 2
    assert "2" in marker.read_text()


def test_every_combination_gets_the_same_steps():
    sweep = {"training.batch_size": [48, 256], "observation": ["vector", "pixels"]}
    chosen, _ = make_plan(None, (), ["ppo", "DQN"], sweep, seeds=3)
    (epochs, steps), *others = {
        (c.training.epochs, c.training.epoch_steps) for c in chosen.values()
    }
    pixels = tracking.configure(observation="pixels", agent="dqn").training

    assert len(chosen) == 8
    assert chosen["dqn training.batch_size=48 observation=pixels"].discrete
    assert (others, epochs, steps % 48, steps % 256) == ([], pixels.epochs, 0, 0)


@pytest.mark.parametrize(
    ("configs", "agents", "labels"),
    [
        ({"mine": {}}, [], ["mine"]),
        ({"mine": {}}, ["dqn"], ["dqn"]),
        ({"mine": {}, "yours": {"noisy": True}}, ["dqn"], ["mine dqn", "yours dqn"]),
        ({}, [], ["ppo"]),
    ],
)
def test_a_combination_is_named_by_what_was_asked_for(configs, agents, labels):
    assert list(make_plan(None, configs, agents, {}, seeds=1).combinations) == labels


def test_odd_batch_sizes_do_not_inflate_the_budget():
    chosen, _ = make_plan("escape-paper", (), (), {"training.batch_size": [20, 64, 100]}, seeds=1)

    for config in chosen.values():
        assert config.training.epochs * config.training.epoch_steps == pytest.approx(1e5, rel=0.01)


def test_a_sweep_wins_over_options_and_applies_only_where_it_is_read():
    sweep = {"ppo.clip": [0.1, 0.3], "observation": ["vector"]}
    chosen, _ = make_plan(None, (), ["ppo", "dqn"], sweep, seeds=1, observation="pixels")

    assert list(chosen) == [
        "ppo ppo.clip=0.1 observation=vector",
        "ppo ppo.clip=0.3 observation=vector",
        "dqn observation=vector",
    ]
    assert {config.observation for config in chosen.values()} == {"vector"}


def test_one_set_of_rules_scores_all(first):
    run = Run(next(first[0].glob("out/runs/*/seed-0")))
    _, referee = make_plan({"follow.standoff": 7}, (), (), {"follow.standoff": [1, 2]}, seeds=1)
    summary = Benchmark.like(referee, steps=5, episodes=1).summary(run, first[0] / "other")

    assert (summary["rules"]["follow"]["standoff"], summary["steps"]) == (7, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": ["ppo", "PPO"]}, "twice"),
        ({"sweep": {"ppo.clip": [0.1, 0.1]}}, "0.1 twice"),
        ({"sweep": {"actions": ["auto", "continuous"]}}, "come out the same"),
        ({"sweep": {"ppo.clips": [1]}}, "Did you mean clip"),
        ({"sweep": {"training.epochs": [1, 2]}}, "all combinations share"),
        ({"sweep": {"ppo.clip": []}}, "no values"),
        ({"sweep": {"ppo.passes": range(1, 99), "ppo.rollout": range(2, 999)}}, "at most 100"),
        ({"sweep": {"ppo.clip": 0.1}}, "no values"),
        ({"sweep": {"dqn.n_step": [1, 3]}}, "no combination reads"),
        ({"sweep": {"agent": ["ppo"]}}, "Repeat --agent"),
        ({"sweep": {"control.step_seconds": [0.1, 0.2]}}, "the same ones"),
        ({"agent": ["dqn", "dueling-dqn"], "config": {"dqn.n_step": 3}}, "come out the same"),
        ({"seeds": 0}, "from 1 to"),
        ({"configs": "no-paper"}, "tracking-paper"),
        ({"config": {"training.minutes": 1}}, "same steps"),
        ({"test_level": "wood"}, "clutter"),
        ({"episodes": 0}, "episodes"),
        ({"workers": 0}, "workers"),
        ({"scheduler": "nonsense://"}, "no Dask scheduler"),
    ],
    ids=str,
)
def test_bad_input_is_refused_before_there_is_a_folder(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        tracking.compare(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def until(condition):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.fixture
def start():
    """Starts Python with these arguments, and kills it after the test."""
    started = []

    def python(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options))
        return started[-1]

    yield python
    for process in started:
        process.kill()
        process.wait()


def test_a_stopped_comparison_leaves_no_process_and_no_half_run(tmp_path, start):
    line = f"{LINE} --seeds 1 --episodes 1 --set follow.reward=mine:stuck"
    comparing, mark = start("tracking", *line.split(), cwd=prepare(tmp_path)), tmp_path / "stuck"
    trainer = int(until(lambda: mark.exists() and mark.read_text()))
    comparing.terminate()

    assert comparing.wait(60) == 130
    assert not psutil.pid_exists(trainer)
    assert not list(tmp_path.glob("out/runs/*/*"))


@pytest.fixture
def cluster(tmp_path, start):
    """Its address, the user's folder and the workers'."""
    (there := tmp_path / "workers").mkdir()
    (here := tmp_path / "user").mkdir()
    prepare(here), shutil.move(here / "mine.py", there)
    contact = tmp_path / "scheduler.json"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", contact)
    address = json.loads(until(lambda: contact.exists() and contact.read_text()))["address"]
    own_disk = {"cwd": there, "env": os.environ | {"TMPDIR": str(there)}}
    for _ in range(2):
        start("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny", **own_disk)
    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    return address, here, there


def test_a_stopped_comparison_stops_its_runs_on_a_cluster(cluster, start):
    address, here, there = cluster
    line = f"{LINE} --seeds 1 --scheduler {address} --set follow.reward=mine:stuck"
    comparing, mark = start("tracking", *line.split(), cwd=here), there / "stuck"
    trainer = psutil.Process(int(until(lambda: mark.exists() and mark.read_text())))
    comparing.terminate()

    assert comparing.wait(60) == 130
    assert not psutil.wait_procs([trainer], timeout=20)[1]


def test_on_a_cluster_a_killed_worker_costs_only_its_own_run(cluster, start):
    address, here, there = cluster
    line = f"{LINE} --scenes yard.toml --scheduler {address} --sweep follow.reward=,mine:stuck"
    comparing = start("tracking", *line.split(), "--seeds", 1, cwd=here)
    mark = there / "stuck"
    trainer = psutil.Process(int(until(lambda: mark.exists() and mark.read_text())))
    other = until(lambda: list(here.glob("out/runs/*=/seed-0/best.npz")))[0]
    written = other.stat().st_mtime
    trainer.parent().kill()

    assert comparing.wait(200) == 0
    assert [row["seed"] for row in rows(here / "out" / "runs.csv")] == ["0", "0"]
    assert other.stat().st_mtime == written
    assert [it.read_text() for it in here.glob("out/runs/*/*/scenes/*")] == [SCENE_FILE] * 2
    assert not trainer.is_running() or trainer.status() == psutil.STATUS_ZOMBIE
    assert not list(there.glob("tracking-drone-*"))
