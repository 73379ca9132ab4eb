import numpy as np
import pytest
from helpers import box, command, scene_of
from scipy.spatial.transform import Rotation

from tracking.config.merge import configure
from tracking.worlds import open_world
from unreal_blocks.vehicle import MOTION, lean

INF = np.inf
BENCHMARK = {  # gain, lag, acceleration, jerk; climb: lag, limit, coupling; turn: lag, limit
    "airsim": (1.14, 0.18, INF, INF, 0.17, INF, 0.9, 0.28, INF),
    "px4": (1.8, 0.2, 9.8, INF, 0.28, INF, 0, 0.2, INF),
    "arducopter": (2.0, 0.2, 2.5, 5, 0.3, 1, 0, 0.2, np.radians(60)),
}


def world_with(changes, scene):
    world = open_world(configure(changes), 1)
    world.reset([0], [scene], [0])
    return world


def limit(vector, most):
    return vector / max(abs(vector) / most, 1)


@pytest.mark.parametrize("preset", BENCHMARK)
def test_each_preset_flies_by_the_benchmarks_equations(preset):
    gain, lag, most, jerk, climb_lag, most_climb, coupling, turn_lag, most_turn = BENCHMARK[preset]
    world, h = world_with({"vehicle": preset}, scene_of(height=50)), 0.025
    v = a = vz = r = 0
    drag = 0.011 if preset == "airsim" else 0
    for order in np.random.default_rng(0).uniform(-1, 1, (8, 4)).repeat(4, axis=0) * (6, 6, 2, 1.5):
        world.step(command(*order))
        for _ in range(10):
            e = complex(*order[:2]) - v
            a += h * limit((limit(gain * e, most) - a) / lag, jerk)
            v += h * (a - drag * abs(v) * v)
            lift = coupling * (e * a.conjugate()).real / 9.81
            vz += h * limit((order[2] - lift - vz) / climb_lag, most_climb)
            r += h * (limit(order[3], most_turn) - r) / turn_lag
        drone = world.sense()[0].drone

        assert [*drone.velocity[0], *drone.yaw_rate] == pytest.approx([v.real, v.imag, vz, r])


def lean_of(preset, velocity=(0, 0), thrust=(0, 0), yaw=0):
    drone = np.rec.array([(0, (*velocity, 0), thrust, yaw, 0)], MOTION)[0]
    return lean(configure({"vehicle": preset}).vehicle.model, drone)


def test_it_leans_into_a_push_and_into_its_drag():
    assert np.degrees(lean_of("airsim", thrust=(9.81, 0))) == pytest.approx([0, -45])
    assert np.degrees(lean_of("airsim", thrust=(9.81, 0), yaw=-np.pi / 2)) == pytest.approx([45, 0])
    assert np.degrees(lean_of("px4", velocity=(0, 9.81 / 0.35))) == pytest.approx([45, 0])
    assert lean_of("airsim", velocity=(3, 0)) == (0, 0)


@pytest.mark.parametrize("preset", ["px4", "arducopter"])
def test_the_rotors_axis_points_along_the_push_at_any_heading(preset):
    for *state, yaw in np.random.default_rng(0).uniform(-8, 8, (20, 5)):
        roll, pitch = lean_of(preset, state[:2], state[2:], yaw)
        push = np.array([*np.add(state[2:], 0.35 * np.array(state[:2])), -9.81])

        up = Rotation.from_euler("ZYX", [yaw, pitch, roll]).apply([0, 0, -1])
        assert up == pytest.approx(push / np.linalg.norm(push))


def test_a_setting_changes_one_value_of_its_preset():
    vehicle = configure({"vehicle": {"preset": "arducopter", "acceleration": 4}}).vehicle

    assert (vehicle.acceleration, vehicle.jerk) == (4, 5)
    assert configure([configure(vehicle="arducopter"), {"vehicle": "px4"}]).vehicle.jerk == 0


@pytest.mark.parametrize(("radius", "fits"), [(0.3, True), (0.5, False)])
def test_a_small_drone_fits_where_a_large_one_does_not(radius, fits):
    gap = scene_of(box(3, 1.4, 0.2, 2), box(3, -1.4, 0.2, 2))
    world, touched = world_with({"vehicle.radius": radius}, gap), False
    for _ in range(24):
        world.step(command(north=1))
        touched |= world.sense()[1].collided[0]

    assert touched != fits
