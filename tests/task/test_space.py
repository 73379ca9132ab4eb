"""Three dimensions: the height law, the map of what is over and under the drone, and what moves."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import box, command, scene_of, stack_of, standing, task_of, world_of

from tracking.config.merge import configure
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import Obstacle, Person
from unreal_blocks.sensors.noise import STEREO

FREE = {"control.height": [1, 4.5], "control.max_climb": 2, "follow.lost_steps": 1000}
SAFE = {"control.safety_filter": True, "follow.lost_steps": 1000}
FAR = standing(60, 0)


def flown(task, actions):
    task.reset()
    steps = []
    for action in actions:
        steps.append(task.step(np.broadcast_to(action, (task.world.batch_size, len(action)))))
    return steps


def heights(steps):
    return np.array([-step.frames.drone.position[0, 2] for step in steps])


def crashed(steps):
    return any(step.truth.collided.any() for step in steps)


@pytest.mark.parametrize("start", [1, 2.7, 6])
@pytest.mark.parametrize("vehicle", ["px4", "arducopter"])
def test_the_height_law_does_not_overshoot(vehicle, start):
    task = task_of(scene_of(FAR, height=start), vehicle=vehicle, **{"follow.lost_steps": 99})
    errors = (heights(flown(task, [[0, 0, 0]] * 40)) - 3) * np.sign(start - 3)

    assert errors.min() > -0.01
    assert errors[-1] < 0.02


@pytest.mark.parametrize("vehicle", ["airsim", "arducopter"])
def test_the_climb_is_the_pilots_within_the_band(vehicle):
    task = task_of(scene_of(FAR), vehicle=vehicle, **FREE)
    flight = heights(
        flown(task, [[0, 0, 0, 1]] * 30 + [[0, 0, 0, -1]] * 40 + [[0, 0, 0, 0.25]] * 12)
    )

    assert (flight.max(), flight.min()) == pytest.approx((4.5, 1), abs=0.06)
    assert flight[-1] - flight[-5] == pytest.approx(0.5, abs=0.02)


def test_it_knows_the_roof_over_it_and_the_table_under_it():
    roof, table = box(9, 0, 8, 8, 0.3, elevation=3.5), box(9, 0, 8, 8, 0.9)
    task = task_of(scene_of(FAR, roof, table, height=2.2), **FREE)
    flown(task, [[0.4, 0, 0, 0]] * 34)
    room = task.perception.headrooms[0]

    assert task.perception.drones["position"][0, 0] == pytest.approx(9, abs=1)
    assert (-room["ceiling"], -room["floor"]) == pytest.approx((3.5, 0.9), abs=0.21)


@pytest.mark.parametrize(
    ("thing", "climb"), [(box(9, 0, 8, 8, 0.3, elevation=3.5), 1), (box(9, 0, 8, 8, 1.2), -1)]
)
def test_the_filter_does_not_let_it_climb_or_sink_into_what_it_no_longer_sees(thing, climb):
    scene, actions = (
        scene_of(FAR, thing, height=2.3),
        [[0.4, 0, 0, 0]] * 30 + [[0, 0, 0, climb]] * 12,
    )

    assert crashed(flown(task_of(scene, **FREE), actions))
    assert not crashed(flown(task_of(scene, **FREE | SAFE), actions))


def test_it_does_not_climb_into_what_it_has_never_seen():
    """From so low, the camera never shows a roof that is nearer than 4 m."""
    scene = scene_of(FAR, box(1.5, 0, 5, 9, 0.3, elevation=3.6), height=1)
    actions = [[0.2, 0, 0, 0]] * 14 + [[0, 0, 0, 1]] * 12

    assert crashed(flown(task_of(scene, **FREE), actions))
    assert not crashed(flown(task_of(scene, **FREE | SAFE), actions))


def test_far_above_the_ground_it_still_stops_for_a_wall():
    high = {"control.height": 60, "control.climbs": True}
    task = task_of(scene_of(FAR, box(12, 0, 0.3, 40, 90), height=60), **SAFE | high)

    assert not crashed(flown(task, [[1, 0, 0, 0]] * 40))


def test_a_lintel_stops_a_drone_until_it_has_ducked():
    task = task_of(scene_of(FAR, box(10, 0, 0.3, 30, 3, elevation=2.4)), **FREE | SAFE)
    steps = flown(task, [[1, 0, 0, 0]] * 24 + [[1, 0, 0, -0.5]] * 24)
    north = [step.frames.drone.position[0, 0] for step in steps]

    assert not crashed(steps)
    assert north[23] < 9.5 < 12 < north[-1]


def test_hard_braking_does_not_lift_it_into_a_low_roof():
    scene = scene_of(FAR, box(33, 0, 60, 9, 0.3, elevation=2.5), height=1.5)
    fast = {"control.max_speed": 6}
    actions = [[0.1, 0, 0, 0]] * 8 + [[0.4, 0, 0, 0]] * 30 + [[-1, 0, 0, 0]] * 4

    assert crashed(flown(task_of(scene, **FREE | fast), actions))
    assert not crashed(flown(task_of(scene, **FREE | SAFE | fast), actions))


@pytest.mark.parametrize("vehicle", ["airsim", "px4", "arducopter"])
@pytest.mark.parametrize(
    "thing", [box(30, 0, 0.2, 80), Obstacle("cylinder", (0.3, 0.3, 9), (30, 0))]
)
def test_every_vehicle_stops_in_time_from_6_m_s(vehicle, thing):
    task = task_of(scene_of(FAR, thing), vehicle=vehicle, **FREE | SAFE | {"control.max_speed": 6})
    steps = flown(task, [[1, 0, 0, 0]] * 60)

    assert not crashed(steps)
    assert max(step.frames.drone.velocity[0, 0] for step in steps) > 3
    assert steps[-1].frames.drone.position[0, 0] > 28


@pytest.mark.parametrize("speed", [1.2, 2.2])
@pytest.mark.parametrize("rules", [{}, FREE, FREE | {"sensor.depth_range": 10}])
def test_a_van_that_crosses_in_view_is_not_hit(rules, speed):
    def van(late):
        route = (12, -speed * 5.5 - 2.5 - late), (12, 40)
        return scene_of(FAR, Obstacle("box", (5, 2, 2.8), heading=90, route=route, speed=speed))

    scenes, ahead = (
        [van(late) for late in (-3, -2, -1, 0, 1)],
        [[0.8, 0, 0, 0][: 3 + bool(rules)]] * 48,
    )
    bare = flown(task_of(*scenes, **rules | {"follow.lost_steps": 99}), ahead)
    steps = flown(task_of(*scenes, **rules | SAFE), ahead)

    assert np.any([step.truth.collided for step in bare], axis=0).sum() >= 3
    assert not crashed(steps)
    assert (steps[-1].frames.drone.position[:, 0] > (14 if rules else 9)).all()


def test_a_vans_velocity_is_measured():
    van = Obstacle("box", (5, 2, 3), heading=90, route=((6, -7), (6, 40)), speed=2.5)
    flown(task := task_of(scene_of(FAR, van), **SAFE), [[0, 0, 0]] * 8)
    movers = task.perception.movers[0, : task.perception.motions[0]["thing_count"]]

    assert len(movers) > 3
    assert np.median(abs(movers["velocity"] - 2.5j)) < 0.8


def test_a_van_is_kept_in_mind_for_3_s_once_it_is_behind_the_drone():
    van = Obstacle("box", (3, 2, 3), route=((11, 3), (-40, 3)), speed=3)  # abeam after 3.7 s
    task, counts = task_of(scene_of(FAR, van), **SAFE), []
    task.reset()
    for _ in range(30):
        task.step(np.zeros((1, 3)))
        movers = task.perception.movers[0, : task.perception.motions[0]["thing_count"]]
        counts.append((movers["place"].real < -1).sum())

    assert counts[19] > 0
    assert counts[-1] == 0


CANNOT_SINK = pytest.mark.xfail(
    strict=True,
    raises=AssertionError,
    reason="A hovering drone has not seen the space beneath it, and may not sink into it.",
)


@pytest.mark.parametrize("forward", [pytest.param(0, marks=CANNOT_SINK), 0.25])
def test_it_stays_over_heads_while_a_runner_is_hidden_but_not_while_they_are_seen(forward):
    def height_after(*things):
        runner = Person(((3, 0), (19, 0), (19, 30)), 4, True)
        task = task_of(scene_of(runner, *things), **FREE | SAFE)
        return heights(flown(task, [[forward, 0, 0, 0]] * 24 + [[forward, 0, 0, -1]] * 8))[-1]

    assert height_after() < 1.5
    assert height_after(box(17, 12, 1, 20)) > 2.3


def share_of_steps_with_false_movers(sensor):
    scenes = draw_scenes(["dense", "forest", "park"], 24, "test")
    task, moving = task_of(*scenes, **FREE | SAFE | sensor), []
    task.reset()
    for action in np.random.default_rng(0).uniform(-0.5, 1, (15, 24, 4)).repeat(6, axis=0):
        task.step(action)
        moving.append(task.perception.motions["thing_count"] > 0)
    return np.mean(moving)


@pytest.mark.parametrize("sensor", [{}, {"noisy": True}, {"sensor": STEREO}])
def test_what_stands_still_is_hardly_ever_taken_to_move(sensor):
    assert share_of_steps_with_false_movers(sensor) < 0.01


@pytest.mark.parametrize("rules", [{}, {"control.climbs": True}])
def test_at_2_m_it_gives_way_to_someone_who_walks_at_it(rules):
    ways = itertools.product((-0.5, -0.2, 0, 0.1, 0.3, 0.6), (1, 1.25, 1.5, 1.8))
    scenes = [scene_of(FAR, Person(((9, y), (-9, y)), speed), height=2) for y, speed in ways]
    low, ahead = rules | {"control.height": 2}, [[0.3, 0, 0, 0][: 3 + bool(rules)]] * 40

    assert crashed(flown(task_of(*scenes, **low, **{"follow.lost_steps": 99}), ahead))
    assert not crashed(flown(task_of(*scenes, **low | SAFE), ahead))


def test_beyond_the_visible_range_a_target_does_not_count_as_seen():
    scenes = [scene_of(standing(distance, 0)) for distance in (9.9, 10.1)]

    assert task_of(*scenes).reset().visible.tolist() == [True, True]
    assert task_of(*scenes, **{"follow.visible_range": 10}).reset().visible.tolist() == [
        True,
        False,
    ]


def test_the_filter_does_not_sink_a_drone_that_flies_along_the_edge_of_its_view():
    task = task_of(scene_of(FAR), vehicle="px4", **FREE | SAFE | {"control.max_speed": 6})

    assert heights(flown(task, [[0.7, 0.7, 0, 0]] * 60)).min() > 2.8


def test_a_drone_that_has_turned_on_the_spot_can_set_off():
    actions = [[0, 0, 1, 0]] * 8 + [[0, 0, 0, 0]] * 4 + [[1, 0, 0, 0]] * 16

    assert (
        flown(task_of(scene_of(FAR), **FREE | SAFE), actions)[-1].frames.drone.position[0, 0] < -5
    )


def test_the_side_of_a_parked_car_that_comes_into_view_does_not_move():
    """A depth camera gets no return from paint at a glancing angle, and that looks like sky."""
    world = world_of(scene_of(FAR, box(5.25, 1.3, 4.5, 1.8, 3.6), at=(0, 0.9)))
    stack = stack_of(configure([SAFE]))
    for step in range(14):
        frames, truth = world.sense()
        depth = frames.depth * (frames.depth < 10)
        side = (depth[0, 20] > 2.7) & (depth[0, 20] < 8)
        depth[:, :, side & (depth[0, 20] > 2.7 + 0.9 * max(step - 6, 0))] = 0
        frames = dataclasses.replace(frames, depth=depth, depth_range=10.0)
        stack.observe(frames, np.array([step == 0]), truth.target_box * (step == 0))
        world.step(command(east=-1.0 * (step < 6)))

        assert stack.perception.motions["thing_count"][0] == 0
