import numpy as np
import pytest
from helpers import RECORDING, box, command, scene_of, standing, world_of

from unreal_blocks.scene import Obstacle


def replay(run):
    """Errors against the recording: horizontal speed, vertical speed, yaw, and position."""
    rows = RECORDING[RECORDING["run"] == run]
    moves = {round(row["cmd_t"] * 20): row for row in rows}
    samples = {round(row["t"] * 20): row for row in rows}
    world = world_of(scene_of(height=-rows["z"][0]), step_seconds=0.05)
    errors = []
    for tick in range(max(samples) + 1):
        drone = world.sense()[0].drone
        if tick in samples:
            row = samples[tick]
            slip = drone.velocity[0] - row[["vx", "vy", "vz"]].tolist()
            turn = (np.degrees(drone.yaw[0]) - row["yaw_deg"] + 180) % 360 - 180
            gap = np.linalg.norm(drone.position[0] - row[["x", "y", "z"]].tolist())
            errors.append((np.hypot(*slip[:2]), slip[2], turn, gap))
        if tick in moves:
            move = moves[tick]
            level = complex(move["cmd_vx"], move["cmd_vy"])
            level *= np.exp(1j * drone.yaw[0]) if run == "random" else 1
            turn_rate = np.radians(move["cmd_yaw_rate_dps"])
            order = command(level.real, level.imag, move["cmd_vz"], turn_rate)
        world.step(order)
    return np.sqrt(np.mean(np.square(errors), axis=0))


@pytest.mark.parametrize("run", ["forward_2", "lateral_2", "yaw_90"])
def test_steps_follow_airsims_recording(run):
    assert (replay(run) < [0.04, 0.1, 1.5, 0.16]).all()


def test_a_climb_follows_airsims_recording():
    assert (replay("up_2") < [0.01, 0.21, 0.1, 0.18]).all()  # The model's weakest axis.


def test_a_reversal_climbs_as_in_airsim():
    assert (replay("reversal_3") < [0.12, 0.25, 0.1, 0.35]).all()


def test_random_commands_follow_a_recording_that_the_model_was_not_fitted_to():
    assert (replay("random") < [0.17, 0.26, 7, 0.5]).all()


def fly_until_contact(scene, order, steps=40):
    world = world_of(scene)
    for _ in range(steps):
        world.step(order)
        frames, truth = world.sense()
        if truth.collided[0]:
            return frames.drone.position[0]
    return None


@pytest.mark.parametrize(
    ("obstacle", "contact"),
    [
        (box(3, 0, 2, 2), 3 - 1 - 0.5),
        (box(3, 0, 2, 2, heading=45), 3 - 2**0.5 - 0.5),
        (Obstacle("cylinder", (2, 2, 6), (3, 0)), 3 - 1 - 0.5),
        # Its centre is 1.5 m below the drone's, and they touch 2.5 m apart: a 3-4-5 triangle.
        (Obstacle("sphere", (4, 4, 4), (3, 0), elevation=-0.5), 3 - 2),
        # Radius 0.75 m at the drone's height; the slant of 3 in 4 turns 0.5 m into 0.625 m.
        (Obstacle("cone", (6, 6, 4), (3, 0)), 3 - 0.75 - 0.625),
    ],
)
def test_the_drone_touches_each_shape_half_a_metre_out(obstacle, contact):
    position = fly_until_contact(scene_of(obstacle), command(north=0.3))

    assert position[0] == pytest.approx(contact, abs=0.02)


@pytest.mark.parametrize("obstacle", [box(3, 0, 1, 9, 2.4), box(3, 0, 1, 9, 1, elevation=3.7)])
def test_it_passes_over_and_under(obstacle):
    assert fly_until_contact(scene_of(obstacle), command(north=0.6)) is None


@pytest.mark.parametrize(("scene", "height"), [(scene_of(), 0.5), (scene_of(standing(0, 0)), 2.25)])
def test_the_ground_and_people_are_solid(scene, height):
    assert -fly_until_contact(scene, command(down=0.5))[2] == pytest.approx(height, abs=0.02)


def test_a_contact_between_two_steps_counts_for_that_step_only():
    dart = Obstacle("box", (0.1, 0.1, 6), route=((0, -3), (0, 50)), speed=24)
    world = world_of(scene_of(dart))
    contacts = []
    for _ in range(2):
        world.step(command())
        contacts.append(world.sense()[1].collided[0])

    assert contacts == [True, False]


def test_a_wall_stops_the_drone_and_lets_it_back_away():
    world = world_of(scene_of(box(3, 0, 0.01, 50, 50)))
    for order in [command(north=3)] * 20:
        world.step(order)
    assert world.sense()[0].drone.position[0, 0] == pytest.approx(2.5, abs=0.08)

    for order in [command(north=-1)] * 8:
        world.step(order)
    assert not world.sense()[1].collided[0]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_command_cannot_be_non_finite(bad):
    with pytest.raises(ValueError, match="finite"):
        command(yaw_rate=bad)
    with pytest.raises(ValueError, match="finite"):
        command(down=bad)
