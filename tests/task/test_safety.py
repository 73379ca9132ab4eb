import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import box, scene_of, stack_of, standing, task_of, world_of

from tracking.config.merge import configure
from tracking.config.schema import Config
from tracking.perception.observation import UNKNOWN
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import Goal, Obstacle

ENDLESS = {"follow.lost_steps": 1000}
FILTERED = ENDLESS | {"control.safety_filter": True}


def flown(task, actions):
    task.reset()
    return [task.step(np.broadcast_to(it, (task.world.batch_size, 3))) for it in actions]


@pytest.mark.parametrize(
    "thing", [box(12, 0, 0.2, 40), Obstacle("cylinder", (0.1, 0.1, 6), (12, 0))]
)
def test_full_speed_at_an_obstacle_does_not_hit_it(thing):
    scene, ahead = scene_of(standing(4, 3), thing), [[1.0, 0, 0]] * 40

    assert any(step.truth.collided for step in flown(task_of(scene, **ENDLESS), ahead))
    steps = flown(task_of(scene, **FILTERED), ahead)
    assert not any(step.truth.collided for step in steps)
    assert steps[-1].frames.drone.position[0, 0] > 10.8


def test_it_does_not_back_into_what_it_has_never_seen_but_does_where_it_has_been():
    task = task_of(scene_of(standing(30, 0), box(-1.2, 0, 0.4, 9)), **FILTERED)
    steps = flown(task, [[-1.0, 0, 0]] * 12 + [[0.7, 0, 0]] * 12 + [[-1.0, 0, 0]] * 30)
    north = [step.frames.drone.position[0, 0] for step in steps]

    assert not any(step.truth.collided for step in steps)
    assert max(north) > 4
    assert north[-1] < 0.5


def test_a_safe_command_passes_unchanged():
    steps = flown(
        task_of(scene_of(standing(40, 0)), **FILTERED), [[0.3, 0, 0]] * 8 + [[0.8, 0.2, 0.1]] * 8
    )

    assert steps[-1].sticks[0] == pytest.approx([0.8, 0.2, 0.1, 0])


def test_wild_sticks_seldom_crash_in_dense_clutter():
    scenes, random = draw_scenes(["dense"], 60, "test"), np.random.default_rng(0)
    actions = random.uniform(-1, 1, (20, 60, 3)).repeat(8, axis=0)

    def crashed(settings):
        steps = flown(task_of(*scenes, **settings), actions)
        return np.any([step.truth.collided for step in steps], axis=0).sum()

    assert crashed(ENDLESS) > 40
    assert crashed(FILTERED) <= 2


def test_what_gives_no_return_is_not_mapped_as_free():
    frames, truth = world_of(scene_of(box(2.7, 0, 0.4, 20))).sense()
    frames.depth[:] = 0
    seen = stack_of(Config()).observe(frames, np.ones(1, bool), truth.target_box)

    assert 2.5 * (1 - seen[0, UNKNOWN]) < 1.3


@pytest.mark.parametrize("more", [{"agent": "dqn"}, {"task": "escape", "observation": "pixels"}])
def test_the_filter_guards_unseen_space_whatever_the_policy_observes(more):
    scene = scene_of(standing(9, 0), box(-1.5, 0, 0.4, 9), goal=Goal((20, 0), 3, 1))
    (task := task_of(scene, **FILTERED, **more)).reset()
    back = [4] if task.config.discrete else [[-1.0, 0]]

    assert not any(task.step(back).truth.collided for _ in range(15))


@pytest.mark.parametrize("more", [{"task": "reach"}, {"camera.pitch": -46}])
def test_the_filter_is_refused_where_it_cannot_work(more):
    with pytest.raises(ValueError, match="safety_filter"):
        configure(FILTERED | more)


RANDOM_PILOT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "random_pilot.py"))


@pytest.mark.parametrize(("depth", "flights"), [("exact", 144), ("stereo", 72)])
def test_a_pilot_at_full_stick_hits_nothing_that_stands(depth, flights):
    batches = RANDOM_PILOT["batches"](depth, flights, 24, 1)
    hits, speeds = zip(*(RANDOM_PILOT["fly"](*it, 1) for it in batches), strict=True)

    assert [hit for batch in hits for hit in batch] == []
    assert np.mean(speeds) > 2


def test_the_random_pilots_hits_are_counted():
    settings, scenes = next(RANDOM_PILOT["batches"]("exact", 24, 24, 1))
    hits, _ = RANDOM_PILOT["fly"](settings, scenes, 1, is_filtered=False)

    assert len(hits) > 12


@pytest.mark.parametrize("radius", [0.1, 0.15, 0.3])
@pytest.mark.parametrize("speed", [3, 4.5, 6])
def test_a_small_fast_drone_slips_no_pole_between_its_checks(radius, speed):
    poles = [Obstacle("cylinder", (0.15, 0.15, 9), (14 + n / 8, 0)) for n in range(8)]
    settings = {"vehicle": {"preset": "px4", "radius": radius}, "control.max_speed": speed}
    task = task_of(*(scene_of(standing(4, 3), it) for it in poles), **FILTERED | settings)

    assert not any(step.truth.collided.any() for step in flown(task, [[1.0, 0, 0]] * 30))


def test_rising_ground_does_not_push_it_into_a_roof():
    ramp = Obstacle("ramp", (40, 20, 4), (24, 0), walkable=True)
    scene = scene_of(standing(4, 0), ramp, box(24, 0, 40, 20, 0.3, elevation=4.6))

    assert any(it.truth.collided for it in flown(task_of(scene, **ENDLESS), [[0.5, 0, 0]] * 80))
    assert not any(
        it.truth.collided for it in flown(task_of(scene, **FILTERED), [[0.5, 0, 0]] * 80)
    )


@pytest.mark.parametrize("margin", [0.1, 0.6])
def test_the_margin_is_a_setting(margin):
    task = task_of(
        scene_of(standing(4, 3), box(10.1, 0, 0.2, 40)), **FILTERED | {"control.margin": margin}
    )
    north = [it.frames.drone.position[0, 0] for it in flown(task, [[1.0, 0, 0]] * 40)]

    assert margin < 10 - 0.5 - max(north) < margin + 0.35  # A voxel is 0.25 m wide.
