import numpy as np
import pytest
from helpers import box, command, scene_of
from scipy.spatial.transform import Rotation

from tracking.config.merge import configure
from tracking.control.height import lift
from tracking.perception.limits import describe_vehicles
from tracking.worlds import open_world
from unreal_blocks.vehicle import AIRSIM, MOTION, lean

INF = np.inf
BENCHMARK = {  # gain, lag, acceleration, jerk; climb: lag, limit, coupling; turn: lag, limit
    "airsim": (1.14, 0.18, 7.6, INF, 0.17, INF, 0.9, 0.28, INF),
    "px4": (1.8, 0.2, 9.8, INF, 0.28, INF, 0, 0.2, INF),
    "arducopter": (2.0, 0.2, 2.5, 5, 0.3, 1, 0, 0.2, np.radians(60)),
}
AIRSIMS_TILT = 9.81 * np.tan(np.radians(32.7))  # m/s^2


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
            lift = coupling * (limit(e, 5) * limit(a, AIRSIMS_TILT).conjugate()).real / 9.81
            vz += h * limit((order[2] - lift - vz) / climb_lag, most_climb)
            r += h * (limit(order[3], most_turn) - r) / turn_lag
        drone = world.sense()[0].drone

        assert [*drone.velocity[0], *drone.yaw_rate] == pytest.approx([v.real, v.imag, vz, r])


def lean_of(preset, velocity=(0, 0), thrust=(0, 0), yaw=0):
    drone = np.rec.array([(0, (*velocity, 0), thrust, yaw, 0)], MOTION)[0]
    return lean(configure({"vehicle": preset}).vehicle.model, drone)


def test_it_leans_into_a_push_and_into_its_drag():
    assert np.degrees(lean_of("px4", thrust=(9.81, 0))) == pytest.approx([0, -45])
    assert np.degrees(lean_of("px4", thrust=(9.81, 0), yaw=-np.pi / 2)) == pytest.approx([45, 0])
    assert np.degrees(lean_of("px4", velocity=(0, 9.81 / 0.35))) == pytest.approx([45, 0])
    assert lean_of("airsim", velocity=(3, 0)) == (0, 0)


def test_airsims_drone_leans_no_farther_than_its_controller_allows():
    assert np.degrees(lean_of("airsim", thrust=(-7.6, 0))) == pytest.approx([0, 32.7])


def stop_from(speed):
    """The metres flown and climbed, when each step commands the opposite of the velocity."""
    world = world_with({"control.step_seconds": 0.025}, scene_of(height=50))
    for _ in range(320):
        world.step(command(north=speed + 0.011 * speed**2 / 1.14))  # Drag takes the difference.
    drones = [world.sense()[0].drone]
    for substep in range(160):
        world.step(command(north=-drones[substep - substep % 10].velocity[0, 0]))
        drones.append(world.sense()[0].drone)
    flown = np.array([it.position[0] - drones[0].position[0] for it in drones])
    return flown[:, 0].max(), -flown[:, 2].min()


@pytest.mark.parametrize(
    ("speed", "measured", "spare"), [(3.0, 0.96, 0.21), (4.9, 2.18, 0.1), (5.8, 3.0, 0.05)]
)
def test_it_needs_as_far_to_stop_as_airsims_own_controller_and_never_less(speed, measured, spare):
    assert measured <= stop_from(speed)[0] < measured + spare


def test_a_hard_stop_lifts_it_about_as_far_as_in_airsim():
    assert 1.9 <= stop_from(5.8)[1] < 2.1  # AirSim's own climbs 1.9 m.


@pytest.mark.parametrize(("change", "climb"), [(2, 2 * 2 * 1.14), (12, 5 * AIRSIMS_TILT)])
def test_the_height_law_expects_no_more_lift_than_the_drone_has(change, climb):
    assert lift(AIRSIM, float(change)) == pytest.approx(0.7 * 0.9 * climb / 9.81)


@pytest.mark.parametrize(
    ("vehicle", "traits"),
    [
        ("airsim", [0, 0, 0, 0, 0, 0, 0]),
        ({"acceleration": 0}, [0, 0, 0, 0, 0, 0, 0]),
        ({"acceleration": 4}, [0, 2.5 / 4, 0, 0, 0, 0, 0]),
        ("px4", [0.66, 2.5 / 9.8, 0, 0, 1, 0.8, 0]),
        ("arducopter", [0.86, 1, 1, 1, 1, 0.8, 1]),
    ],
)
def test_a_policy_is_told_of_its_vehicle_what_stored_policies_were(vehicle, traits):
    limits = configure({"vehicle": vehicle}).limits(1)

    assert describe_vehicles(limits)[0] == pytest.approx(traits)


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
