"""Escape and Reach, on the same commands as Follow."""

import json

import numpy as np
import pytest
from PIL import Image
from simulators import Simulator

import tracking
from tracking.evaluation.results import read_flights
from unreal_blocks.inputs import InputError

SMALL = {"scenes": {"training": 8, "validation": 2}, "dqn": {"warm_up": 100, "minibatch": 32}}
SMALL |= {"training": {"epochs": 2, "epoch_steps": 512, "batch_size": 32}}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    options = {"task": "reach", "observation": "pixels", "agent": "rq-dqn"}
    return tracking.compare(SMALL, **options, seeds=1, episodes=4, out=tmp_path_factory.mktemp("r"))


def test_a_comparison_has_the_papers_measures_and_pictures(compared):
    ours, *baselines = compared.results()

    assert [row["pilot"] for row in baselines] == ["random", "blind", "oracle"]
    assert (ours["scenes"], baselines[-1]["success"]) == ("library, canteen", 1)
    assert min(ours["q_variance"], ours["training_loss"], ours["distance_flown_m"]) > 0
    assert np.isnan(baselines[0]["q_mean"])
    for name in "paths.png", "curves.png":
        assert np.ptp(Image.open(compared.folder / name))


def test_the_summary_can_be_recomputed_from_the_steps(compared):
    folder = compared.folder / "baselines" / "oracle"
    summary, flights = json.loads((folder / "summary.json").read_text()), read_flights(folder)
    paths = [np.column_stack([it["x"], it["y"], it["height"]]) for it in flights]
    lengths = [np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in paths]

    assert summary["goals_reached"] == len(flights) == 4
    assert summary["seconds_to_goal"] == np.mean([len(it) for it in flights]) / 4
    assert summary["distance_flown_m"] == pytest.approx(np.mean(lengths), abs=0.1)


def test_its_run_exports_plots_and_is_filmed(compared, command, tmp_path):
    (run,) = compared.runs["rq-dqn"]
    export = tracking.export(run, out=tmp_path / "export")
    flown = [tracking.evaluate(it, episodes=3).summary["episode_reward"] for it in (run, export)]

    assert flown[0] == pytest.approx(flown[1])
    assert command("plot", run.folder)[0] == command("watch", export, "--steps", 3)[0] == 0
    assert "Variance of Q" in command("evaluate", run.folder, "--episodes", 2)[1]
    with pytest.raises(InputError, match="trained for reach"):
        tracking.evaluate(export, task="escape")
    with pytest.raises(InputError, match="is a policy for reach"):
        tracking.Follower(export, (0, 0, 1, 1))


@pytest.mark.parametrize("task", ["escape", "reach"])
def test_the_same_flight_in_airsim(task):
    options = {"task": task, "episodes": 2, "steps": 30}
    with Simulator().serving(0) as address:
        there = tracking.evaluate("blind", airsim=address, **options)
    here = tracking.evaluate("blind", **options)

    assert there.summary["backend"] == "airsim-stand-in"
    for ours, theirs in zip(here.flights, there.flights, strict=True):
        assert ours["end"][-1] == theirs["end"][-1]
        for column in "x", "y", "height":
            assert ours[column][-1] == pytest.approx(theirs[column][-1], abs=0.5)


def test_a_policy_on_grey_frames_flies_in_airsim(compared):
    def spy(observation):
        seen.append(observation["grey"][0, -1])
        return policy.act(observation)

    policy, seen = tracking.load(compared.runs["rq-dqn"][0]), []
    with Simulator().serving(0) as address:
        for airsim in None, address:
            tracking.evaluate(spy, policy.config, episodes=1, steps=1, airsim=airsim)
    here, there = np.array(seen, float)

    assert there[:-1].std() > 10  # Colours differ, but the room shows.
    assert there[-1] == pytest.approx(here[-1], abs=4)  # the scan
    assert np.ptp(here[-1]) > 20


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate blind", "Add --task escape or --task reach"),
        ("evaluate oracle --task reach --airsim 127.0.0.1:1", "Leave --airsim out"),
        ("demo --set task=reach", "use train or compare"),
    ],
)
def test_what_does_not_go_together(command, line, message):
    status, said = command(*line.split())

    assert (status, message in said) == (2, True)
