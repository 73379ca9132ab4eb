import dataclasses

import numpy as np
import pytest
from helpers import box, command, scene_of, stack_of, standing, world_of

from tracking.config.schema import Config
from tracking.perception import observation as features
from tracking.perception.settings import PerceptionSettings
from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import Obstacle, Person


class Watcher:
    """Perception of one world. Of the truth, it gets the first box alone."""

    def __init__(self, scene, camera=None, spoil=lambda frames: frames, **settings):
        self.world = world_of(scene, camera=camera)
        self.stack = stack_of(Config(perception=PerceptionSettings(**settings)))
        self.perception = self.stack.perception
        self.spoil = spoil
        frames, self.truth = self.world.sense()
        self.look(frames, True, self.truth.target_box)

    def look(self, frames, first, box):
        self.observation = self.stack.observe(self.spoil(frames), np.array([first]), box)[0]
        self.track = self.perception.tracks[0]

    def step(self, steps=1, **order):
        for _ in range(steps):
            self.world.step(command(**order))
            frames, self.truth = self.world.sense()
            self.look(frames, False, np.zeros((1, 4), int))

    @property
    def error(self):
        return np.hypot(*(self.truth.people[0, 0] - (self.track["x"], self.track["y"])))

    def free_travel(self, degrees):
        closeness = self.observation[features.RING + round(degrees / 360 * 32) % 32]
        return 3 / np.sqrt(closeness) - 3 if closeness else np.inf


@pytest.mark.parametrize("camera", [Camera(), Camera(256, 144), Camera(101, 67, fov=100)])
def test_box_and_position_agree_with_the_truth(camera):
    for scene in draw_scenes(["clutter"], 10, "test"):
        watcher = Watcher(scene, camera)

        assert watcher.track["box"].tolist() == watcher.truth.target_box[0].tolist()
        assert watcher.error < 0.15


def test_the_observation_is_in_the_drones_own_axes():
    # Facing east, a target 4 m east and 3 m south is ahead and to the right. It walks north.
    walker = Person(((-3.5, 4.5), (9, 4.5)), speed=1, target=True)
    watcher = Watcher(scene_of(walker, at=(0, 0.5), heading=90))
    watcher.step(2)

    seen, unseen, distance, *direction = watcher.observation[:5]
    assert (seen, unseen) == (1, 0)
    assert distance * 4 == pytest.approx(5, abs=0.15)
    assert direction == pytest.approx([0.8, 0.6], abs=0.02)
    assert watcher.observation[5:7] * 4 == pytest.approx([4, 3], abs=0.15)
    assert watcher.observation[7:9] * 2 == pytest.approx([0, -1], abs=0.25)


def behind_a_wall():
    """The watcher afterwards, and the track's error (m) at each step with the target hidden."""
    walker = Person(((8, -5), (8, 9)), speed=1.5, target=True)
    watcher = Watcher(scene_of(walker, box(6, 0, 0.4, 2.5)))
    hidden = []
    for _ in range(24):
        watcher.step()
        if not watcher.truth.target_pixels[0]:
            hidden.append(watcher.error)
            assert not watcher.observation[features.SEEN]
            assert watcher.observation[features.HIDDEN_FOR] * 5 == pytest.approx(len(hidden) / 4)
    return watcher, hidden


def test_the_track_stays_near_a_target_who_walks_on_behind_a_wall():
    assert max(behind_a_wall()[1]) < 1.3


def test_the_track_coasts_behind_a_wall_and_picks_the_target_up_again():
    watcher, hidden = behind_a_wall()

    assert len(hidden) >= 7  # It walked over 2.6 m unseen.
    assert watcher.observation[features.SEEN]
    assert watcher.error < 0.2


def test_the_first_box_picks_one_person_and_the_track_stays_with_them():
    target = Person(((7, -3), (7, 4)), speed=1, target=True)
    passer_by = Person(((5, 3), (5, -4)), speed=1)
    watcher = Watcher(scene_of(passer_by, standing(4, 1.5, target=False), target))
    for _ in range(26):
        watcher.step()

        assert watcher.error < 0.5


def test_a_target_missing_from_the_first_frame_is_the_first_person_seen():
    watcher = Watcher(scene_of(standing(-6, 0)))
    assert not watcher.observation[features.SEEN]

    watcher.step(9, yaw_rate=1.5)
    assert watcher.error < 0.2


def test_a_wall_is_remembered_after_it_leaves_the_view():
    watcher = Watcher(scene_of(box(3.2, 0, 0.4, 4)))
    assert watcher.free_travel(0) == pytest.approx(3 - 0.5, abs=0.05)
    assert watcher.free_travel(180) == np.inf

    watcher.step(8, yaw_rate=np.pi / 2)
    watcher.step(8)  # The turn settles, facing away.
    assert watcher.free_travel(180) == pytest.approx(3 - 0.5, abs=0.05)
    assert watcher.free_travel(0) == np.inf
    assert watcher.observation[15:18] == pytest.approx(
        np.array([1, -1, 0]) * (3 / 5.5) ** 2, abs=0.02
    )

    watcher.look(world_of(scene_of()).sense()[0], True, np.zeros((1, 4), int))
    assert not watcher.observation[features.RING :].any()  # A new episode forgets.


def test_unseen_space_is_told_from_free_space():
    def metres_to_the_unseen():  # clockwise from ahead; 2.5 means none nearby
        return 2.5 * (1 - watcher.observation[features.UNKNOWN : features.RING])

    watcher = Watcher(scene_of(heading=30))
    assert metres_to_the_unseen()[0] == 2.5
    assert metres_to_the_unseen()[3:14].max() < 0.9

    watcher.step(8, north=2 * np.cos(np.radians(30)), east=2 * np.sin(np.radians(30)))
    flown = np.hypot(*watcher.world.sense()[0].drone.position[0, :2])
    assert 2 < flown < 2.6
    assert metres_to_the_unseen()[8] == pytest.approx(
        flown + 0.75 - 0.5, abs=0.4
    )  # the way it came
    assert metres_to_the_unseen()[4] == pytest.approx(flown - 0.46 - 0.5 * 2**0.5, abs=0.4)


def after_an_obstacle_has_crossed():
    crossing = Obstacle("cylinder", (1, 1, 6), route=((4, 0), (4, 30)), speed=1)
    watcher = Watcher(scene_of(crossing))
    watcher.step(10)
    return watcher


@pytest.mark.xfail(
    strict=True,
    raises=AssertionError,
    reason="The map keeps a ghost about 0.75 m behind it, as clearing a voxel takes two frames.",
)
def test_an_obstacle_that_moved_on_leaves_no_ghost():
    watcher = after_an_obstacle_has_crossed()

    assert watcher.perception.obstacles(0)[:, 1].min() > 1.9


def test_the_ghost_of_an_obstacle_that_moved_on_is_gone_after_two_frames():
    watcher = after_an_obstacle_has_crossed()

    # Its edge is at 2 m. Clearing takes two frames that see past a whole voxel.
    assert watcher.perception.obstacles(0)[:, 1].min() > 1.9 - 2 * 0.25 - 0.25
    assert watcher.free_travel(0) == np.inf


def test_what_lies_well_above_or_below_is_no_obstacle():
    scene = scene_of(standing(3, 0), box(5, 0, 1, 9, 2), box(5, 0, 1, 9, 1, elevation=4.2))

    assert len(Watcher(scene).perception.obstacles(0)) == 0


@pytest.mark.parametrize("nothing", [0, np.nan, np.inf])
def test_pixels_without_depth_are_ignored(nothing):
    def spoil(frames):
        holes = np.random.default_rng(0).random(frames.depth.shape) < 0.2
        return dataclasses.replace(frames, depth=np.where(holes, np.float32(nothing), frames.depth))

    watcher = Watcher(scene_of(standing(4, 0), box(6.2, 0, 0.4, 4)), spoil=spoil)
    watcher.step()

    assert watcher.error < 0.2
    assert watcher.free_travel(0) == pytest.approx(5.5, abs=0.05)
    assert np.isfinite(watcher.observation).all()


def test_a_hidden_target_is_sought_where_the_camera_has_not_looked():
    # It walks behind a wall and there turns away. Straight on, it would have come out again.
    walker = Person(((7, -4), (7, 0), (30, 0)), speed=1.2, target=True)
    errors = []
    for search in True, False:
        watcher = Watcher(scene_of(walker, box(5.5, 0, 0.3, 1.6)), search=search)
        watcher.step(24)
        assert watcher.track["unseen"] > 3
        errors.append(abs(watcher.track["y"]))

    assert errors[0] < 1.5 < errors[1]  # the wall's shadow reaches that far to each side
