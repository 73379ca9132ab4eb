import numba
import numpy as np
import pytest
from helpers import command, scene_of, standing, world_of

from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Obstacle, Person
from unreal_blocks.world import Command

SCENES = [draw_scene(level) for level in ("open", "blocks", "clutter", "dense", "crowd")]


def everything(world, member):
    frames, truth = world.sense(colour=True)
    arrays = [frames.depth, frames.people, frames.colour, *vars(frames.drone).values()]
    arrays += [truth.collided, truth.target_pixels, truth.target_box]
    people = truth.people[member]
    return [array[member] for array in arrays] + [people[~np.isnan(people)]]


@pytest.mark.parametrize("threads", [1, numba.config.NUMBA_NUM_THREADS])
def test_a_batch_equals_its_worlds_run_alone(threads):
    numba.set_num_threads(threads)
    batch = world_of(*SCENES, seeds=range(5))
    alone = [world_of(scene, seeds=[seed]) for seed, scene in enumerate(SCENES)]
    for orders in np.random.default_rng(0).uniform(-2, 3, (30, 5, 4)):
        batch.step(Command(orders[:, :3], orders[:, 3]))
        for world, order in zip(alone, orders, strict=True):
            world.step(command(*order))

    for member, world in enumerate(alone):
        np.testing.assert_equal(everything(batch, member), everything(world, 0))


def test_a_reset_leaves_nothing_behind_and_spares_the_others():
    world = world_of(SCENES[1], SCENES[2])
    world.step(Command(np.full((2, 3), 20.0), np.ones(2)))
    other = everything(world, 1)
    for scene in SCENES[3], SCENES[4], SCENES[0]:
        world.reset([0], [scene], [0])

        np.testing.assert_equal(everything(world, 0), everything(world_of(scene), 0))
        np.testing.assert_equal(everything(world, 1), other)


def test_frames_are_the_callers_to_keep():
    world = world_of(SCENES[2])
    kept = everything(world, 0)
    copies = [np.copy(array) for array in kept]
    world.step(command(north=3, yaw_rate=1))
    world.sense(colour=True)

    np.testing.assert_equal(kept, copies)


def test_a_walker_turns_back_at_the_end_of_the_route():
    walker = Person(((0, 5), (3, 5), (3, 5), (3, 6)), speed=2, target=True)
    world = world_of(scene_of(standing(9, 9, target=False), walker), step_seconds=0.5)
    places = []
    for _ in range(10):
        places.append(world.sense()[1].people[0, 0].tolist())
        world.step(command())

    there = [[0, 5], [1, 5], [2, 5], [3, 5], [3, 6]]
    np.testing.assert_allclose(places, there + there[-2::-1] + [[1, 5]], atol=1e-9)


def test_an_obstacle_with_a_route_moves():
    wall = Obstacle("box", (1, 50, 50), route=((10.5, 0), (20, 0)), speed=4)
    world = world_of(scene_of(wall), camera=Camera(pitch=0, offset=0))
    world.step(command())

    assert world.sense()[0].depth[0, 20, 42] == pytest.approx(10 + 4 * 0.25)
