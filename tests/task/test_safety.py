import numpy as np
import pytest
from helpers import box, scene_of, stack_of, standing, task_of, world_of

from tracking.config.merge import configure
from tracking.config.schema import Config
from tracking.perception.maps import occupancy
from tracking.perception.observation import UNKNOWN
from unreal_blocks.bodies import distance_to, layout_of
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


def test_no_place_is_mapped_as_free_that_lies_inside_an_obstacle():
    scenes = draw_scenes(["dense"], 12, "test")
    task = task_of(*scenes, **FILTERED)
    last = flown(task, [[0.8, 0, 0.25]] * 80)[-1]  # Far enough for the map to wrap round.
    for member, scene in enumerate(scenes):
        middle = np.round(last.frames.drone.position[member, :2] * occupancy.PER_METRE)
        free = np.argwhere(task.perception.memories["cells"][member, :, None] >> np.arange(64) & 1)
        places = (middle + (free - middle + 32) % 64 - 32) / occupancy.PER_METRE
        tall = [it for it in layout_of(scene).bodies if it["kind"] < 2 and it["half_height"] > 1.75]
        for body in tall:
            (core := body.copy())["half_length"] -= 0.15
            core["half_width"] -= 0.15
            assert all(distance_to(core, (x, y, -3.0)) > 0 for x, y in places)
        assert len(free) > 100


@pytest.mark.parametrize("place", [(0, 0), (-10.6, 10.7), (21.3, -0.1), (-500.2, 64.0)])
def test_the_edge_is_every_unseen_cell_nearby_that_has_a_free_neighbour(place):
    random, position = np.random.default_rng(0), np.array([*place, -3.0])
    free = random.random((64, 64)) < 0.08
    points = position[:, None] + random.uniform(-3, 3, (3, 20))
    cells = np.packbits(free, axis=1, bitorder="little").view(np.int64)[:, 0].copy()
    count = occupancy.find_edge(edge := np.zeros((2, 128)), cells, cells, points, position, 3.0)

    taken = np.zeros_like(free)
    taken[tuple(np.round(points[:2] * 3).astype(int) % 64)] = True
    beside = sum(np.roll(free & ~taken, step, axis) for step in (-1, 1) for axis in (0, 1))
    around = np.argwhere(np.ones((25, 25))) - 12 + np.round(position[:2] * 3).astype(int)
    expected = around[((beside > 0) & ~free & ~taken)[tuple(around.T % 64)]]
    gaps = np.linalg.norm(expected / 3 - place, axis=1)
    found = set(map(tuple, np.round(edge[:, :count].T * 3)))

    assert count > 30
    assert {*map(tuple, expected[gaps < 3])} <= found <= {*map(tuple, expected[gaps < 3.3])}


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
