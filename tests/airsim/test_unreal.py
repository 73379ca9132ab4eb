"""What Unreal's side of AirSim does by its source, and the worst of what that leaves open."""

import math

import numpy as np
import pytest
from helpers import box, command, scene_of, standing, world_of
from simulators import (
    OUR_SETTINGS,
    STOCK,
    WALKER,
    Simulator,
    answering,
    captures,
    evaluate,
    right_score,
    world_in,
)

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.bodies import BOX, CONE, CYLINDER, SPHERE, size_of
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Obstacle
from unreal_blocks.server.level import SKY_DEPTH, resize

WALL = scene_of(standing(4, 0), box(10.5, 0, 1, 60, 20))


def first_frames(world, scene=WALL):
    world.reset([0], [scene], [0])
    return world.sense()[0]


def assert_sees_the_wall_where_it_is(frames):
    """A pixel near the image's side is on the wall only if the field of view is right."""
    camera, row, column = frames.camera, frames.camera.height // 4, 2
    right, down = column + 0.5 - camera.width / 2, row + 0.5 - camera.height / 2
    ray = frames.rotation[0] @ (1, right / camera.focal, down / camera.focal)

    assert frames.position[0] == pytest.approx([0.46, 0, -3], abs=0.02)
    assert 0.46 + frames.depth[0, row, column] * ray[0] == pytest.approx(10, abs=0.03)


def declared(name="track", **keys):
    return {"Vehicles": {"Bee": {"VehicleType": "SimpleFlight", "Cameras": {name: keys}}}}


@pytest.mark.parametrize("camera", ["front_center", "1", "bottom_center", "back_center", "track"])
def test_any_mount_gives_the_view_from_the_nose_and_the_camera_is_put_back(camera):
    simulator = Simulator(settings=OUR_SETTINGS | declared(X=0.2, Y=0, Z=0.1, Pitch=-45, Yaw=10))
    mounted = simulator.rig.cameras[camera]
    mounted.pose = before = wire.Pose.of((0.1, 0, 0.2), wire.rotation_of(0.3, -0.2))
    for _ in range(2):
        with world_in(simulator, camera=camera) as world:
            assert_sees_the_wall_where_it_is(first_frames(world))

    assert mounted.pose.position.array() == pytest.approx([0.1, 0, 0.2], abs=1e-3)
    assert mounted.pose.orientation.matrix() == pytest.approx(before.orientation.matrix(), abs=1e-4)


def test_a_scaled_mount():
    async def shrink(simulator, arguments, result):
        pose = (camera := simulator.rig.cameras["0"]).pose
        camera.pose = wire.Pose(wire.Vector.of(0.2 * pose.position.array()), pose.orientation)

    with world_in(Simulator(simSetCameraPose=shrink)) as world:
        assert_sees_the_wall_where_it_is(first_frames(world))


@pytest.mark.parametrize("fov", [85, 95, 110])
def test_the_field_of_view_is_that_of_the_settings(fov):
    simulator = Simulator(settings=captures(*[(kind, 160, 120, fov) for kind in (0, 1, 5)]))
    with world_in(simulator) as world:
        frames = first_frames(world)

    assert frames.camera == Camera(160, 120, fov)
    assert_sees_the_wall_where_it_is(frames)


@pytest.mark.parametrize(("scene_fov", "fov"), [(90, 100), (100, 100)])
def test_a_field_of_view_that_a_script_has_set_since(scene_fov, fov):
    simulator = Simulator(settings=captures((0, 64, 48, scene_fov), (1, 160, 120, 85)))
    simulator.rig.cameras["0"].fov = fov
    with world_in(simulator) as world:
        assert_sees_the_wall_where_it_is(first_frames(world))


@pytest.mark.parametrize(
    ("capture", "message"),
    [
        ((256, 144, 70), "256 x 144 at 70 degrees, which is narrower than"),
        ((84, 84, 110), "84 x 84 at 110 degrees, which is too coarse"),
        ((256, 64, 90), "256 x 64 at 90 degrees, which does not show the horizon"),
        ((84, 128, 90), "84 x 128 at 90 degrees, which is upright"),
    ],
)
def test_a_camera_that_shows_too_little_is_refused_for_its_true_fault(capture, message):
    settings = captures(*[(kind, *capture) for kind in (1, 5)])
    with pytest.raises(AirSimError, match=f'{message}.*"Height": 84 and "FOV_Degrees": 90'):
        evaluate(Simulator(settings=settings))


WIDE = captures((1, 160, 120, 100), (5, 160, 120, 100))
PLAIN = [{"ImageType": 1, "Width": 200, "Height": 150}, {"ImageType": 5, "Width": 200.0}]


@pytest.mark.parametrize(
    ("settings", "name", "camera"),
    [
        (WIDE | declared(X=0.5), "track", Camera(160, 120, 100)),
        (WIDE | declared(CaptureSettings=PLAIN), "track", Camera(200, 150, 90)),
        (WIDE | declared("front_center", CaptureSettings=PLAIN), "0", Camera(160, 120, 100)),
        (captures((1, 99, 99, 120), (1, 128, 96, 90)), "0", Camera(128, 96, 90)),
    ],
    ids=["inherited", "replaced whole", "one name only", "the last entry"],
)
def test_settings_are_read_as_airlib_reads_them(settings, name, camera):
    with world_in(Simulator(settings=settings), camera=name) as world:
        frames = first_frames(world)

    assert frames.camera == camera
    assert_sees_the_wall_where_it_is(frames)


def test_what_airlib_skips_in_the_settings_is_skipped():
    text = """\ufeff {"Vehicles": null, "ClockSpeed": 1.5, "CameraDefaults": {"Gimbal": 0,
        "CaptureSettings": ["a comment", {"ImageType": 7, "Width": 0}]}} and text after the end"""
    simulator = Simulator(WALKER, STOCK, getSettingsString=answering(text))

    assert evaluate(simulator, target="Person")["success"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"CameraDefaults": {"Gimbal": {"Stabilization": 1}}}, 'Remove "Gimbal"'),
        ({"Vehicles": {"Bee": {"EnableCollisions": False}}}, 'Remove "EnableCollisions"'),
        ({"ClockType": "ScalableClock"}, 'Remove "ClockType"'),
        ({"SegmentationSettings": {"MeshNamingMethod": "StaticMeshName"}}, 'Remove "MeshNaming'),
        (
            {
                "CameraDefaults": {
                    "CaptureSettings": [PLAIN[0] | {"ProjectionMode": "Orthographic"}]
                }
            },
            'Remove "ProjectionMode"',
        ),
    ],
)
def test_settings_that_would_falsify_a_score_are_refused_before_anything_changes(settings, message):
    with pytest.raises(AirSimError, match=message):
        evaluate(simulator := Simulator(settings=settings))

    assert "simPause" not in simulator.calls


@pytest.mark.parametrize("name", ["Front_Center", "front", "5"])
def test_a_mistyped_camera_is_never_sent(name):
    simulator = Simulator(settings=declared())
    with pytest.raises(InputError, match=r"airsim.camera: .*front_center.*track"):
        evaluate(simulator, {"airsim.camera": name})

    assert not simulator.crashes


@pytest.mark.parametrize("settings", [OUR_SETTINGS, STOCK], ids=["ours", "stock"])
def test_every_shape_is_staged_as_itself(settings):
    shapes = "box", "cylinder", "cone", "sphere"
    things = [Obstacle(shape, (2, 2, 2), (9, 3 * n)) for n, shape in enumerate(shapes)]
    simulator = Simulator(settings=settings)
    with world_in(simulator) as world:
        first_frames(world, scene_of(standing(4, 0), *things))

        staged = [body["kind"] for body in simulator.level.bodies if size_of(body)[0] < 9]
        assert staged == [CYLINDER, BOX, CYLINDER, CONE, SPHERE]
        assert world.notes == []


@pytest.mark.parametrize(
    ("missing", "cube", "notes"),
    [
        ([], "1M_Cube", []),
        (["1M_Cube"], "Cube", []),
        (["1M_Cube", "Cube"], "1M_Cube_Chamfer", ["bevelled"]),
    ],
)
def test_the_best_cube_that_is_listed_is_used(missing, cube, notes):
    async def without(simulator, arguments, assets):
        return [it for it in assets if it not in missing]

    with world_in(simulator := Simulator(simListAssets=without)) as world:
        assert_sees_the_wall_where_it_is(first_frames(world))

        assert set(simulator.level.spawned.values()) == {cube, "Cylinder"}
        assert all(word in note for word, note in zip(notes, world.notes, strict=True))


@pytest.mark.parametrize("flaw", ["too large", "too narrow", "pivot at its base", "a box"])
def test_an_asset_that_is_not_what_its_name_says_is_not_used(flaw):
    async def spoil(simulator, arguments, name):
        body = simulator.level.body(name)
        if arguments[1] == "Cylinder":
            resize(
                body, size_of(body) * {"too large": 1.6, "too narrow": (0.7, 0.7, 1)}.get(flaw, 1)
            )
            body["z"] -= body["half_height"] * (flaw == "pivot at its base")
            body["kind"] = BOX if flaw == "a box" else CYLINDER
        return name

    summary = evaluate(Simulator(simSpawnObject=spoil))

    assert summary["notes"] == ["Each walker was staged as its bounding box, for want of an asset."]


def test_the_drone_flies_over_a_whole_floor_even_if_the_levels_ends_5_m_away():
    simulator = Simulator()
    endless = simulator.level.depth

    def depth(view):
        rows, columns = np.indices((view.height, view.width)) + 0.5
        offsets = [(columns - view.width / 2) / view.focal, (rows - view.height / 2) / view.focal]
        rays = np.dstack([np.ones_like(rows), *offsets]) @ view.axes
        points = view.position + (found := endless(view))[..., None] * rays
        off_the_floor = (abs(points[..., 2]) < 0.05) & (abs(points[..., :2]).max(axis=2) > 5)
        return np.where(off_the_floor, SKY_DEPTH, found)

    simulator.level.depth = depth
    with world_in(simulator) as world:
        staged = first_frames(world, scene := scene_of(standing(-4, 0))).depth

    assert staged[0, 30:] == pytest.approx(world_of(scene).sense()[0].depth[0, 30:], rel=0.01)


@pytest.mark.parametrize("height", [15, 300])
def test_a_level_with_no_free_ground(height):
    walls = [box(x, 9, 1, 900, height) for x in range(-285, 300, 30)]

    assert evaluate(Simulator(scene_of(*walls)))["reward_percent"] == pytest.approx(
        right_score(), abs=1
    )


@pytest.mark.parametrize("frame_seconds", [0.03, 0.1, 0.5])
def test_on_slow_frames_the_first_picture_is_still_from_the_start(frame_seconds):
    simulator = Simulator()
    simulator.drone.frame_seconds = frame_seconds
    with world_in(simulator) as world:
        for _ in range(3):
            assert_sees_the_wall_where_it_is(first_frames(world))


def test_a_frame_that_ends_after_the_pause_does_not_spoil_the_aim():
    async def late_frame(simulator, arguments, pose):
        simulator.drone._draw()
        return pose

    simulator = Simulator(simGetVehiclePose=late_frame)
    simulator.drone.frame_seconds = 0.1
    with world_in(simulator) as world:
        first_frames(world)
        for _ in range(8):
            world.step(command(east=3, yaw_rate=1.5))
            frames = world.sense()[0]

            assert wire.yaw_of(frames.rotation[0]) == pytest.approx(
                frames.drone.yaw[0], abs=math.radians(3)
            )


def test_a_contact_that_undoes_a_teleport():
    """Physics answers a contact by putting the drone back at it. [FastPhysicsEngine.hpp:245]"""

    async def undo(simulator, arguments, result):
        if simulator.calls.count("simSetKinematics") % 2:
            simulator.drone.teleport(*simulator.drone.drawn[:1], 0)

    with world_in(simulator := Simulator(simSetKinematics=undo)) as world:
        assert_sees_the_wall_where_it_is(first_frames(world))

    assert simulator.is_left_clean()


def test_a_few_bad_depth_pixels_do_not_stop_the_staging():
    async def speckle(simulator, arguments, images):
        images[0]["image_data_float"][-3::-20, 40] *= 0.5
        return images

    assert evaluate(Simulator(simGetImages=speckle))["success"] == 1


def test_other_vehicles_are_not_reset():
    simulator = Simulator(listVehicles=answering(["SimpleFlight", "Other"]))

    assert evaluate(simulator)["success"] == 1
    assert "reset" not in simulator.calls
    assert simulator.is_left_clean()


async def nothing(simulator, arguments, images):
    return []


async def black(simulator, arguments, images):
    return [it | {"image_data_uint8": bytes(len(it["image_data_uint8"]))} for it in images]


@pytest.mark.parametrize("fault", [nothing, black])
def test_no_remedy_blames_a_setting_that_airsim_supports_or_sets_itself(fault):
    with pytest.raises(AirSimError, match=r"came back empty|segmentation") as raised:
        evaluate(Simulator(simGetImages=fault))

    assert "NoDisplay" not in str(raised.value)
    assert "Stencil" not in str(raised.value)


@pytest.mark.parametrize("version", [2, 3, 5])
def test_an_unknown_server_version_is_named_as_that(version):
    with pytest.raises(AirSimError, match=f"server version {version}, which we do not know"):
        evaluate(Simulator(getServerVersion=answering(version)))


@pytest.mark.parametrize("method", ["listVehicles", "simSetKinematics", "simGetCameraInfo"])
def test_an_older_airsim_is_named_as_that(method):
    class Older(Simulator):
        async def dispatch(self, name, arguments):
            if name == method == "simGetCameraInfo":  # It takes one argument fewer.
                return await super().dispatch(name, [*arguments, 0])
            return await super().dispatch(name.upper() if name == method else name, arguments)

    with pytest.raises(AirSimError, match=f"{method}.*another version"):
        evaluate(Older())
