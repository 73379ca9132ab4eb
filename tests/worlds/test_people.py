"""People who keep a timetable, and who dress as the scene or real life has it."""

import numpy as np
import pytest
from helpers import SCENE_FILE, command, scene_of, standing, world_of

from unreal_blocks.bodies import BODY
from unreal_blocks.builtin.paints import choose_paints
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import Person, load_scene, save_scene


def test_times_set_the_pace_and_who_is_present():
    target = Person(((4, 0), (5, 0), (5, 3)), target=True, times=(0, 1, 2))
    visitor = Person(((6, -2), (6, -2)), times=(0.5, 1.5))
    world, found, pixels = world_of(scene_of(target, visitor), step_seconds=0.5), [], []
    for _ in range(6):
        frames, truth = world.sense()
        found.append(truth.people[0])
        pixels.append(frames.people.sum() - truth.target_pixels[0])
        world.step(command())
    targets, visitors = np.swapaxes(found, 0, 1)

    assert targets.round(9).tolist() == [[4, 0], [4.5, 0], [5, 0], [5, 1.5], [5, 3], [5, 3]]
    assert np.isnan(visitors[:, 0]).tolist() == [True, False, False, False, True, True]
    assert np.equal(pixels, 0).tolist() == [True, False, False, False, True, True]


def test_an_absent_person_cannot_be_hit():
    late = Person(((0, 0),), times=(1,))
    world = world_of(scene_of(standing(9, 0), late, height=1.2))
    world.step(command())

    assert not world.sense()[1].collided


def test_stated_clothes_are_worn_and_saved(tmp_path):
    scene = scene_of(Person(((3, 0),), target=True, shirt="#FF0000", trousers="#0000ff"))
    save_scene(scene, tmp_path / "one.toml")
    frames, _ = world_of(load_scene(tmp_path / "one.toml")).sense(colour=True)
    rows = np.nonzero(frames.people[0])[0]
    colours = frames.colour[0][frames.people[0]].astype(int)
    red, blue = (colours[:, it] > colours[:, 1] + 90 for it in (0, 2))

    assert min(red.sum(), blue.sum()) > 15
    assert rows[red].mean() < rows[blue].mean()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("times = [0, 1]", "each of the route's 3 points"),
        ("times = [0, 2, 2]", "later than"),
        ("times = [1, 2, 3]", "first time must be 0"),
        ("speed = 1\ntimes = [0, 1, 2]", "either a speed or times"),
        ('speed = 1\nshirt = "red"', r"person\[0\].shirt"),
    ],
)
def test_a_bad_person_is_refused(tmp_path, line, message):
    (file := tmp_path / "bad.toml").write_text(SCENE_FILE.replace("speed = 1.4", line))

    with pytest.raises(InputError, match=message):
        load_scene(file)


def test_real_clothes_are_mostly_dull():
    shirts = choose_paints(0, np.full((2000, 2, 3), np.nan), np.zeros(2000, BODY), "real")[:, 3]

    assert np.mean(np.ptp(shirts, axis=1) > 0.3) == pytest.approx(0.2, abs=0.03)
    assert np.mean(shirts.max(axis=1) < 0.3) > 0.5


def test_a_team_wears_two_kits_and_steers_round_each_other():
    for scene in draw_scenes(["team"], 3, "test"):
        routes = np.array([it.route for it in scene.people])
        gaps = np.linalg.norm(routes[:, None] - routes, axis=3)[np.triu_indices(16, 1)]
        speeds = np.linalg.norm(np.diff(routes, axis=1), axis=2) / np.diff(scene.target.times)

        assert np.unique([it.shirt for it in scene.people], return_counts=True)[1].tolist() == [
            8,
            8,
        ]
        assert 0.5 < gaps.min() < 1.2
        assert 2.5 < speeds.max() < 3.05
        assert abs(routes).max() < 10.5
        assert 3 <= np.linalg.norm(routes[0, 0] - scene.drone.position) <= 5.01
