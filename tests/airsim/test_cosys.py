"""Cosys-AirSim's dialect."""

import site

import numpy as np
import pytest
from helpers import OFFICIAL, box, command, scene_of, standing
from simulators import STOCK, WALKER, Simulator, answering, evaluate, run_client, world_in

from unreal_blocks.airsim.dialect import Cosys
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Person

CLIENT = OFFICIAL.parents[2] / ".venv-cosys" / "bin" / "python"


def test_a_character_is_followed_as_in_airsim_and_the_levels_ids_are_kept():
    simulator = Simulator(WALKER, cosys=True)
    ids = dict(simulator.level.ids)
    summary, in_airsim = (evaluate(it, target="Person") for it in (simulator, Simulator(WALKER)))

    assert summary["reward_percent"] > 90
    assert summary["reward_percent"] == pytest.approx(in_airsim["reward_percent"], abs=1)
    assert simulator.level.ids == ids
    assert simulator.is_left_clean()


def test_only_the_character_is_in_the_mask_and_colours_are_the_right_way_round():
    def first_frames(cosys):
        level = scene_of(standing(0, 0), *[standing(x, 1.5, False) for x in (-1, 1)], at=(9, 9))
        with world_in(Simulator(level, STOCK, cosys=cosys), target="Person") as world:
            world.reset([0], [None], [0])
            return world.sense(colour=True)[0]

    ours, airsims = first_frames(True), first_frames(False)

    assert ours.people.any()
    assert np.array_equal(ours.people, airsims.people)
    assert np.array_equal(ours.colour, airsims.colour)


def test_a_target_behind_foliage_is_hidden_although_the_segmentation_shows_it():
    person = Person(((0, 0), (12, 0)), speed=0, target=True)
    simulator = Simulator(scene_of(person, box(12, 0, 4, 4, 4), at=(-9, 0)), cosys=True)
    simulator.level.ids["Box_0"] = -1  # Foliage has none.
    with world_in(simulator, target="Person") as world:
        seed = next(seed for seed in range(99) if abs(start_yaw(world, seed)) < 0.3)
        assert world.sense()[1].target_pixels[0] > 20, seed

        simulator.level.bodies[0]["x"] = 12
        for _ in range(6):
            world.step(command())
            assert world.sense()[1].target_pixels[0] == 0


def start_yaw(world, seed):
    world.reset([0], [None], [seed])
    return world.sense()[0].drone.yaw[0]


def test_a_staged_scene_looks_as_in_airsim_and_no_destroyed_mesh_is_touched():
    scene = scene_of(
        standing(4, 0), standing(5, 2, False), standing(7, -3, False), box(6, -3, 1, 3)
    )

    def second_episode(simulator):
        with world_in(simulator) as world:
            for _ in range(2):
                world.reset([0], [scene], [0])
            return world.sense()

    simulator = Simulator(WALKER, cosys=True)
    ids = dict(simulator.level.ids)
    (ours, our_truth), (airsims, truth) = second_episode(simulator), second_episode(Simulator())

    assert 20 < our_truth.target_pixels[0] == truth.target_pixels[0] < ours.people.sum()
    assert np.array_equal(ours.people, airsims.people)
    assert simulator.level.ids == ids
    assert simulator.is_left_clean()


def test_before_version_3_5_staging_is_refused_and_the_probe_is_removed():
    async def only_the_levels(simulator, arguments, meshes):
        return [name for name in meshes if "TrackingDrone" not in name]

    simulator = Simulator(cosys=True, simListInstanceSegmentationObjects=only_the_levels)
    with pytest.raises(InputError, match=r"cannot stage scenes.*3\.5 or later.*--target"):
        evaluate(simulator)

    assert simulator.is_left_clean()


def test_a_character_who_takes_an_id_but_stays_grey_gets_the_materials_remedy():
    async def stay_grey(simulator, arguments, found):
        simulator.level.ids["Person"] = 84
        return found

    simulator = Simulator(WALKER, cosys=True, simSetSegmentationObjectID=stay_grey)
    with pytest.raises(AirSimError, match=r"missing from the mask.*Used with Skeletal") as raised:
        evaluate(simulator, target="Person")

    assert "Name the actor" not in str(raised.value)


def test_a_segmentation_that_was_turned_off_is_named():
    simulator = Simulator(WALKER, cosys=True, simListInstanceSegmentationObjects=answering([]))
    with pytest.raises(AirSimError, match="InitialInstanceSegmentation"):
        evaluate(simulator, target="Person")


@pytest.mark.parametrize(
    ("meshes", "own"),
    [
        (["Human", "Human_2", "Hat_1_Human", "Hat_1_Big_Human", "Cube_0_Wall"], [0, 2]),
        (["Human_7", "Human_2_8", "Hat_1_Human_2", "Hat_1_Big_Human_5", "Cube_0_Wall_1"], [0, 2]),
    ],
    ids=["version 3.3", "later"],
)
def test_which_meshes_are_an_actors(meshes, own):
    class Replies:
        def call(self, method, *arguments, returns):
            actors = ["Human", "Human_2", "Big_Human", "Wall"]
            return meshes if "Instance" in method else actors if "Scene" in method else 0

    assert Cosys(Replies()).meshes_of("Human") == [meshes[index] for index in own]


@pytest.mark.skipif(not CLIENT.exists(), reason="`make test-airsim-client` installs the client.")
def test_with_the_official_client():
    simulator = Simulator(WALKER, cosys=True)
    simulator.drone.paused = True  # The walker waits for the script.

    assert run_client(CLIENT, "cosys_script.py", simulator, *site.getsitepackages()) == "done"
