import csv
import json
import math

import numpy as np
import pytest
from helpers import SCENE_FILE, scene_of, standing

import tracking
from tracking import worlds
from tracking.config.merge import configure
from tracking.config.schema import Config
from tracking.envs.scenes import evaluation_scene, evaluation_scenes, split_scenes
from tracking.evaluation.metrics import summarise, wilson_interval
from tracking.pictures.plots import reward_chart, smooth
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import save_scene


def test_pid_keeps_the_target_in_every_open_episode():
    summary = tracking.evaluate("pid", level="open", episodes=200).summary

    assert summary["success"] == 1
    assert summary["reward_percent"] >= 95


@pytest.mark.parametrize("pilot", ["hover", "random"])
def test_doing_nothing_useful_scores_next_to_nothing(pilot):
    summary = tracking.evaluate(pilot, level="blocks", episodes=30).summary

    assert summary["success"] == 0
    assert 0 < summary["reward_percent"] < 5


def test_the_score_can_be_recomputed_from_the_files(tmp_path):
    for name, level in ("b", "dense"), ("a é", "open"), ("=c", "clutter"):
        save_scene(draw_scene(level), tmp_path / f"{name}.toml")
    tracking.evaluate("pid", scenes=tmp_path, out=tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    rows = list(csv.DictReader((tmp_path / "out/steps.csv").read_text("utf-8").splitlines()))

    total = 0
    for row in rows:
        north, east = (float(row[f"target_{axis}"]) - float(row[axis]) for axis in "xy")
        bearing = math.remainder(math.degrees(math.atan2(east, north)) - float(row["heading"]), 360)
        reward = max(0, 1 - (bearing / 45) ** 2) * max(
            0, 1 - (math.hypot(north, east) / 4 - 1) ** 2
        )
        reward *= row["visible"] == "1" and row["end"] != "collision"
        assert float(row["reward"]) == pytest.approx(reward, abs=1e-3)
        assert abs(float(row["height"]) - 3) < 0.6
        total += reward
    last_rows = [row for row in rows if row["end"]]

    assert [row["scene"] for row in last_rows] == ["'=c", "a é", "b"]
    assert [row["end"] for row in last_rows] == ["collision", "success", "collision"]
    assert sum(int(row["step"]) for row in last_rows) == len(rows)
    assert summary["reward_percent"] == pytest.approx(100 * total / (3 * 500), abs=1e-3)
    assert (summary["backend"], summary["episodes"], summary["steps"]) == ("builtin", 3, 500)
    assert (summary["success"], summary["collision"], summary["lost"]) == (1 / 3, 2 / 3, 0)


def test_results_do_not_depend_on_how_episodes_are_batched(monkeypatch):
    together = tracking.evaluate("random", level="clutter", episodes=5).flights
    monkeypatch.setattr(worlds, "MAX_TEST_BATCH", 2)
    apart = tracking.evaluate("random", level="clutter", episodes=5).flights

    assert [flight.tolist() for flight in apart] == [flight.tolist() for flight in together]


def test_watch_and_evaluate_number_episodes_alike():
    config = configure(level=["open", "blocks"], seed=7)

    assert evaluation_scene(config, 3) == evaluation_scenes(config, 5)[3][1]


def test_a_tenth_of_the_users_scenes_is_kept_for_validation(tmp_path):
    for number in range(20):
        save_scene(scene_of(standing(4, number)), tmp_path / f"{number:02}.toml")
    training_set, validation = split_scenes(configure(scenes=tmp_path))

    assert [scene.target.route[0][1] for scene in validation] == [9, 19]
    assert len(training_set) == 18
    assert not set(training_set) & set(validation)


def test_one_scene_of_one_step_has_no_interval_and_no_jerk(tmp_path):
    (tmp_path / "one.toml").write_text(SCENE_FILE)
    summary = tracking.evaluate("pid", scenes=tmp_path / "one.toml", steps=1, out=tmp_path).summary

    assert summary["intervals"]["reward_percent"] is None
    assert summary["speed_change_m_s"] is None


def test_wilson_intervals():
    assert wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 3.8415 / 13.8415), abs=1e-4)
    assert wilson_interval(10, 10) == pytest.approx((10 / 13.8415, 1), abs=1e-4)


def flight(**columns):
    names = ["reward", "distance", "bearing", "nearest_person", "forward", "right", "yaw_rate"]
    names += ["tracked", "roll", "pitch"]
    rows = np.zeros(len(columns["end"]), [*((name, float) for name in names), ("end", int)])
    for name, values in columns.items():
        rows[name] = values
    return rows


def test_errors_approach_and_jerk():
    first = flight(
        end=[0, 2], distance=[3, 6], bearing=[-9, 3], nearest_person=[3, 2], forward=[0, 3]
    )
    first["right"], first["yaw_rate"] = [0, 4], [10, -20]
    second = flight(end=[3], distance=[4], bearing=[0], nearest_person=[4], forward=[-3])
    summary = summarise([first, second], Config())

    assert (summary["distance_error_m"], summary["bearing_error_deg"]) == (1, 4)
    assert summary["closest_approach_m"] == 2
    first["distance"][0] = 1.4
    assert summarise([first, second], Config())["too_close_percent"] == pytest.approx(100 / 3)
    assert (summary["speed_change_m_s"], summary["yaw_rate_change_deg_s"]) == (5, 30)


def test_steps_csv_is_what_a_csv_reader_expects(tmp_path):
    save_scene(scene_of(standing(4, 0)), tmp_path / '=a, "b".toml')
    result = tracking.evaluate("random", scenes=tmp_path, steps=5, out=tmp_path / "out")
    with (tmp_path / "out/steps.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))

    assert [(it["scene"], it["step"], it["end"]) for it in rows[3:]] == [
        ('\'=a, "b"', "4", ""),
        ('\'=a, "b"', "5", "success"),
    ]
    for name in result.flights[0].dtype.names[:-1]:
        assert [float(it[name]) for it in rows] == pytest.approx(result.flights[0][name], abs=6e-6)


def test_the_chart_counts_steps_after_a_failure_as_zero():
    episodes = [flight(end=[0, 2], reward=[1, 0]), flight(end=[0, 0, 0, 1], reward=[0.5] * 4)]
    summary = {"steps": 4, "policy": r"$\bad$", "scenes": "open", "backend": "builtin"}
    summary |= {"rule_set": "classic", "rule_changes": {}, "safety_filter": False}
    figure = reward_chart(summary, ["a", "b"], episodes)
    figure.draw_without_rendering()

    assert figure.axes[1].get_title() == "Mean of 2 episodes, 37.5%"
    assert figure.axes[1].lines[0].get_ydata() == pytest.approx([125 / 3, 37.5, 37.5, 25])
    assert smooth(np.array([0, 3, 6, 0]), 1).tolist() == [1.5, 3, 3, 3]


@pytest.mark.parametrize(
    ("old", "new", "touched"),
    [("[8, 3]", "[0, 0]", r"obstacle\[0\]"), ("[0, 0]", "[0, 0]\nheight = 0.4", "the ground")],
)
def test_a_scene_that_starts_inside_something_is_refused(tmp_path, old, new, touched):
    (tmp_path / "bad.toml").write_text(SCENE_FILE.replace(old, new))

    with pytest.raises(ValueError, match=f"bad.toml: drone: it starts inside {touched}"):
        tracking.evaluate("pid", scenes=tmp_path)


def test_levels_start_the_drone_where_it_is_asked_to_fly():
    changes = {"control.height": 6, "follow.standoff": 8}
    result = tracking.evaluate("planner", changes, level=["open", "crowd"], episodes=20, steps=60)
    first = np.array([flight[0] for flight in result.flights])
    escape = tracking.evaluate("hover", {"control.height": 2.5}, task="escape", episodes=1, steps=1)

    assert first["height"] == pytest.approx(6, abs=0.1)
    assert 5.5 < first["distance"].min() < 7 < 9 < first["distance"].max() < 10.5
    assert result.summary["success"] == 1
    assert escape.flights[0]["height"] == pytest.approx(2.5)
    with pytest.raises(ValueError, match=r"control\.height: at 3 m"):
        tracking.evaluate("blind", {"control.height": 3}, task="reach")
