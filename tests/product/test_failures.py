import json

import imageio_ffmpeg
import numpy as np
import pytest
from helpers import box, scene_of, standing

import tracking
from tracking.envs.scenes import evaluation_scenes
from tracking.evaluation.failures import RecordedPilot
from tracking.pilots.flights import fly_scenes
from tracking.tasks.follow import identity_switches
from tracking.worlds import open_world
from unreal_blocks.scene import Person, save_scene

WALKER = Person(((4, 0), (4, 30)), 1.5, True)


def sticks(*action):
    return lambda observations: np.tile(action, (len(observations), 1))


@pytest.mark.parametrize(
    ("cause", "pilot", "things"),
    [
        ("hit_in_view", sticks(1, 0, 0), [standing(9, 6), box(5, 0, 1, 2)]),
        ("hit_out_of_view", sticks(-1, 0, 0), [standing(4, 0), box(-3, 0, 1, 9)]),
        ("hit_out_of_view", sticks(0, 1, 0), [standing(9, 0), box(0, 3, 9, 1)]),
        ("lost_behind_obstacle", "hover", [WALKER, box(3, 4.5, 0.2, 7)]),
        ("lost_out_of_view", "hover", [WALKER]),
        ("lost_far_away", "hover", [Person(((12, 0), (99, 0)), 2, True)]),
        (None, "hover", [standing(4, 0)]),
    ],
)
def test_each_failure_gets_its_cause(cause, pilot, things, tmp_path):
    save_scene(scene_of(*things), tmp_path / "one.toml")
    result = tracking.evaluate(pilot, scenes=tmp_path, steps=60)

    assert result.causes == [cause]
    assert {it for it, count in result.summary["failures"].items() if count} == {cause} - {None}


def test_following_a_twin_is_a_switch(tmp_path):
    kit = {"shirt": "#c02828", "trousers": "#f0f0f0"}
    meet = (
        Person(((5, -1.5), (5, 0), (5, -30)), 1.5, True, **kit),
        Person(((5, 1.5), (5, 0), (5, 30)), 1.5, **kit),
    )
    save_scene(scene_of(*meet), tmp_path / "one.toml")
    result = tracking.evaluate("pid", scenes=tmp_path, steps=80)

    assert (result.causes, result.summary["identity_switches"]) == (["switched_person"], 1)
    short = tracking.evaluate("pid", scenes=tmp_path, steps=12).summary
    assert (short["success"], short["wrong_person"]) == (1, 1)


def test_switches_are_counted_across_gaps():
    flight = np.array([(it,) for it in (0, -1, 0, 2, -1, 2, 3, 0, -1, 1)], [("tracked", int)])

    assert identity_switches(flight) == 2


@pytest.mark.parametrize("options", [{"noisy": True, "test_level": "dense"}, {"task": "reach"}])
def test_replaying_the_commands_repeats_the_flight(options):
    policy = tracking.load("random", **options)
    flight = tracking.evaluate(policy, episodes=1).flights[0]
    config, scene = policy.config, evaluation_scenes(policy.config, 1)[0][1]
    [(_, again)] = fly_scenes(RecordedPilot(flight, config), config, open_world(config, 1), [scene])

    for column in "x", "y", "height", "heading", "end":
        assert again[column] == pytest.approx(flight[column])


def test_failures_are_pictured_and_replaced_by_later_pictures(command, tmp_path):
    (tmp_path / "scenes").mkdir()
    save_scene(scene_of(standing(4, 0)), tmp_path / "scenes/a.toml")
    save_scene(scene_of(Person(((4, 0), (4, 30)), 1, True)), tmp_path / "scenes/b.toml")
    options = "--scenes", "scenes", "--steps", 45, "--noisy", "--out", "out"
    status, text = command("evaluate", "hover", *options, "--failures")
    clip = tmp_path / "out/failures/001-lost_out_of_view.gif"

    assert status == 0
    assert "Lost out of view" in text
    assert "scenes, noisy: 2 episodes" in text
    assert json.loads((tmp_path / "out/summary.json").read_text())["noisy"] is True
    assert sorted(clip.parent.iterdir()) == [clip, clip.with_suffix(".png")]
    assert imageio_ffmpeg.count_frames_and_secs(clip)[0] == 33 + 10  # 8 s, then the held ending

    (mine := clip.with_name("notes.png")).touch()
    (tmp_path / "scenes/a.toml").unlink()  # The failure is now episode 0.
    command("evaluate", "hover", *options, "--failures")
    assert {it.name for it in clip.parent.iterdir()} == {
        *(mine.name, "000-lost_out_of_view.gif", "000-lost_out_of_view.png")
    }


def test_a_scene_that_faces_away_from_its_target_is_pointed_out(command, tmp_path):
    save_scene(scene_of(standing(0, 4)), tmp_path / "east.toml")
    save_scene(scene_of(standing(4, 0)), tmp_path / "north.toml")
    text = command("evaluate", "hover", "--scenes", ".", "--steps", 2)[1]

    assert "not in sight at the start of east. Check `heading`" in text
    assert "start of north" not in text
