import math
import socket

import msgpack
import numpy as np
import pytest
from helpers import RECORDING, box, scene_of, standing
from simulators import STOCK, Simulator, captures, connected

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.rpc import Connection, Refusal
from unreal_blocks.airsim.settings import AirSimError, parse_address
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Obstacle

STRAIGHT = wire.YawMode()


def hovering(rpc, height=20):
    rpc.call("simPause", True)
    rpc.call("enableApiControl", True, "")
    rpc.call("armDisarm", True, "")
    rpc.call("simSetKinematics", wire.Kinematics(wire.Vector(z_val=-height)), True, "")


def state(rpc):
    return rpc.call("getMultirotorState", "", returns=wire.State)


def test_it_flies_the_random_recording_like_airsim():
    rows = RECORDING[RECORDING["run"] == "random"]
    moves = {round(float(row["cmd_t"]), 2): row for row in rows}
    samples = {round(float(row["t"]), 2): row for row in rows}
    errors = []
    with connected(Simulator()) as rpc:
        hovering(rpc)
        began = state(rpc).timestamp
        for seconds in sorted(moves | samples):
            rpc.call("simContinueForTime", seconds - (state(rpc).timestamp - began) / 1e9 + 0.0015)
            if seconds in samples:
                velocity = state(rpc).kinematics_estimated.linear_velocity.array()
                errors.append(velocity[:2] - samples[seconds][["vx", "vy"]].tolist())
            if seconds in moves:
                *speeds, turn = moves[seconds][["cmd_vx", "cmd_vy", "cmd_vz", "cmd_yaw_rate_dps"]]
                move = *map(float, speeds), 10, 0, wire.YawMode(True, float(turn)), ""
                rpc.send("moveByVelocityBodyFrame", *move)

    rms = np.sqrt(np.square(errors).sum(axis=1).mean())
    print(f"horizontal velocity: {rms:.3f} m/s RMS over {len(errors)} samples")
    assert rms <= 0.15


def test_a_move_hangs_while_paused_and_later_calls_overtake_it():
    with connected(Simulator(), timeout=0.3) as rpc:
        hovering(rpc)
        move = rpc.send("moveByVelocity", 1, 0, 0, 0.01, 0, STRAIGHT, "")
        assert rpc.call("ping")
        with pytest.raises(AirSimError, match="no answer to moveByVelocity"):
            rpc.wait(move)

        rpc.call("simContinueForTime", 0.1)
        assert rpc.wait(move) is True


def test_reset_revokes_control_and_moves_then_do_nothing():
    with connected(Simulator()) as rpc:
        hovering(rpc)
        rpc.call("reset")
        assert rpc.call("moveByVelocity", 0, 0, -3, 5, 0, STRAIGHT, "") is True
        rpc.call("simContinueForTime", 2)

        assert state(rpc).kinematics_estimated.position == wire.Vector()


def test_a_reset_leaves_it_armed():
    with connected(Simulator()) as rpc:
        hovering(rpc)
        rpc.call("reset")
        rpc.call("enableApiControl", True, "")
        move = rpc.send("moveToPosition", 0, 0, -10, 5, 60, 0, STRAIGHT, -1, 1, "")
        rpc.call("simContinueForTime", 20)

        assert rpc.wait(move) is True


def test_a_cameras_pose_counts_from_its_mount_and_its_info_has_the_main_views_angle():
    declared = {"Vehicles": {"Bee": {"Cameras": {"track": {"X": 0.3, "Y": 0, "Z": 0}}}}}
    with connected(Simulator(settings=captures((0, 64, 48, 60)) | declared)) as rpc:
        for camera, ahead in ("front_center", 1.46), ("track", 1), ("back_center", -1.46):
            rpc.call("simSetCameraPose", camera, wire.Pose.of((1, 0, 0)), "", False)
            info = rpc.call("simGetCameraInfo", camera, "", False, returns=wire.CameraInfo)

            assert info.pose.position.array() == pytest.approx([ahead, 0, 0], abs=1e-6)
            assert info.fov == pytest.approx(math.degrees(2 * math.atan(23.76 / 2 / 11.9)))
            assert info.proj_mat.matrix[0][1] == pytest.approx(3**0.5)  # 1 / tan 30 degrees


def test_segmentation_sees_through_a_spawned_object_until_it_has_an_id():
    def centre():
        request = wire.ImageRequest("0", 5, False, False)
        [image] = rpc.call("simGetImages", [request], "", False, returns=list[wire.Image])
        return image.rgb()[40, 42].tolist()

    with connected(Simulator(scene_of(box(9, 0, 1, 9)), ground_level=0)) as rpc:
        rpc.call("simSetSegmentationObjectID", "Box_0", 1, False)
        wall = wire.Pose.of((4, 0, 0)), wire.Vector(1, 9, 9), False, False
        rpc.call("simSpawnObject", "Wall", "Cube", *wall)
        assert centre() == [153, 108, 6]

        rpc.call("simSetSegmentationObjectID", "Wall", 0, False)
        assert centre() == [0, 0, 0]


def test_a_ramp_is_an_obstacle():
    ramp = Obstacle("ramp", (8, 8, 2), (5.46, 0))  # At 25%, it meets the camera's axis 3 m ahead.
    with connected(Simulator(scene_of(ramp), STOCK)) as rpc:
        request = wire.ImageRequest("0", 1, True, False)
        [image] = rpc.call("simGetImages", [request], "", False, returns=list[wire.Image])
        hovering(rpc, height=1)
        rpc.send("moveByVelocity", 2, 0, 0, 9, 0, STRAIGHT, "")
        rpc.call("simContinueForTime", 6)
        contact = rpc.call("simGetCollisionInfo", "", returns=wire.Collision)

    assert image.floats()[71:73, 128].mean() == pytest.approx(3, abs=0.02)
    assert contact.object_name == "Ramp_0"


def test_the_drone_starts_and_lands_on_raised_ground():
    decks = box(0, 0, 6, 6, 2, walkable=True), box(20, 0, 6, 6, 1, walkable=True)
    with connected(simulator := Simulator(scene_of(*decks))) as rpc:
        hovering(rpc)
        rpc.call("simSetKinematics", wire.Kinematics(wire.Vector(20, 0, -2)), True, "")
        rpc.send("moveByVelocity", 0, 0, 1, 9, 0, STRAIGHT, "")
        rpc.call("simContinueForTime", 6)
        state = rpc.call("getMultirotorState", "")
        contact = rpc.call("simGetCollisionInfo", "", returns=wire.Collision)

    assert simulator.drone.home[2] == pytest.approx(-2.5, abs=0.01)  # Its radius is 0.5 m.
    assert state["kinematics_estimated"]["position"]["z_val"] == pytest.approx(1)
    assert (state["landed_state"], contact.object_name) == (0, "Box_1")


@pytest.mark.parametrize("asset", ["1M_Cube", "1M_Cube_Chamfer"])
def test_a_tilted_cube_is_seen_and_hit_on_its_edge(asset):
    """A cube of 4 m, 10 m ahead and pitched by 45 degrees, has an edge at 10 - 2 sqrt(2) m."""
    pose = wire.Pose.of((10, 0, -20.501), wire.rotation_of(0, math.pi / 4))
    requests = [wire.ImageRequest("0", kind, kind == 1, False) for kind in (1, 0)]
    with connected(Simulator(settings=STOCK, ground_level=0)) as rpc:
        hovering(rpc)
        name = rpc.call("simSpawnObject", "Gem", asset, pose, wire.Vector(4, 4, 4), False, False)
        rpc.call("simContinueForTime", 0.01)
        depth, colour = rpc.call("simGetImages", requests, "", False, returns=list[wire.Image])
        turned = rpc.call("simGetObjectPose", name, returns=wire.Pose).orientation
        rpc.send("moveByVelocityZ", 1, 0, -20, 20, 0, STRAIGHT, "")
        rpc.call("simContinueForTime", 12)
        contact = rpc.call("simGetCollisionInfo", "", returns=wire.Collision)

    edge = 10 - 2 * math.sqrt(2)
    assert depth.floats()[71:73, 128] == pytest.approx(edge - 0.46, abs=0.04)
    assert (colour.rgb()[60, 128] != colour.rgb()[84, 128]).all()  # two faces
    assert turned.matrix() == pytest.approx(pose.orientation.matrix(), abs=1e-5)
    assert contact.object_name == name
    assert contact.position.x_val == pytest.approx(edge - 0.5, abs=0.04)


def test_a_detection_boxes_what_was_asked_for_and_shows():
    def detect():
        return rpc.call("simGetDetections", "0", 1, "", False)

    # The camera is 0.501 m high. The near box's front is 4 m from it, and hides the other.
    level = scene_of(box(5.46, 0, 2, 2, 1), box(20, 0, 1, 1, 0.5), standing(6, 4))
    with connected(Simulator(level)) as rpc:
        assert detect() == []
        rpc.call("simAddDetectionFilterMeshName", "0", 1, "box*", "", False)
        [found] = detect()
        rpc.call("simSetDetectionFilterRadius", "0", 1, 400, "", False)
        assert detect() == []

    corners = [found["box2D"][end][f"{axis}_val"] for end in ("min", "max") for axis in "xy"]
    assert found["name"] == "Box_0"
    assert corners == pytest.approx([42 - 42 / 4, 42 - 21 / 4, 42 + 42 / 4, 42 + 21 / 4], abs=0.02)
    assert found["relative_pose"]["position"]["x_val"] == pytest.approx(5)


def test_the_camera_tilts_with_the_body_and_a_teleport_shows_late():
    with connected(Simulator()) as rpc:
        hovering(rpc)
        assert rpc.call("simGetVehiclePose", "", returns=wire.Pose).position.z_val == 0

        rpc.send("moveByVelocity", 2, 0, 0, 9, 0, STRAIGHT, "")
        rpc.call("simContinueForTime", 0.36)
        camera = rpc.call("simGetCameraInfo", "0", "", False, returns=wire.CameraInfo).pose

    assert np.degrees(np.arcsin(camera.orientation.matrix()[2, 0])) == pytest.approx(10, abs=1)


def test_the_collision_flag_stays_up_until_it_is_read():
    with connected(Simulator(scene_of(box(2, 0, 1, 9, 30)))) as rpc:
        hovering(rpc)
        for speed in 2, -2:
            rpc.send("moveByVelocity", speed, 0, 0, 9, 0, STRAIGHT, "")
            rpc.call("simContinueForTime", 3)
        first, second = (rpc.call("simGetCollisionInfo", "") for _ in range(2))

    assert (first["has_collided"], first["object_name"]) == (True, "Box_0")
    assert second == first | {"has_collided": False}


@pytest.mark.parametrize(
    ("method", "arguments", "position", "heading"),
    [
        ("moveToZ", (-7, 2, 60, STRAIGHT, -1, 1), (0, 0, -7), 0),
        ("goHome", (60,), (0, 0, 0), 0),
        ("land", (60,), (0, 0, 0), 0),
        ("rotateToYaw", (120, 60, 2), (0, 0, -5), 120),
        ("moveByVelocityZ", (0, 0, -9, 5, 0, wire.YawMode(False, -40)), (0, 0, -9), -40),
        ("moveOnPath", ([{"y_val": 9, "z_val": -5}], 3, 60, 0, STRAIGHT, -1, 1), (0, 9, -5), 0),
    ],
)
def test_moves_arrive(method, arguments, position, heading):
    with connected(Simulator()) as rpc:
        hovering(rpc, height=5)
        move = rpc.send(method, *arguments, "")
        rpc.call("simContinueForTime", 20)
        reached = state(rpc).kinematics_estimated

        assert rpc.wait(move) is True
    assert reached.position.array() == pytest.approx(position, abs=0.4)
    assert np.degrees(wire.yaw_of(reached.orientation.matrix())) == pytest.approx(heading, abs=3)


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"\xc1",
        b"GET / HTTP/1.1\r\n\r\n",
        msgpack.packb([0, 1, 5, []]),
        msgpack.packb([7, 1, "ping", []]),
        b"\x94\x00\x01\xdb\x7f\xff\xff\xff" + b"x" * 1_100_000,
        b"\x94\x00\x01\xa4ping\xdd\x00\x0f\x00\x00" + b"\xa3abc" * 400_000,
        b"\x91" * 5000,
    ],
    ids=range(7),
)
def test_a_malformed_or_oversized_request_costs_only_its_connection(request_bytes, caplog):
    with Simulator().serving(0) as address:
        other = Connection(address, 5)
        with socket.create_connection(parse_address(address), 5) as peer:
            try:
                peer.sendall(request_bytes)
                answer = peer.recv(99)
            except ConnectionError:
                answer = b""

        assert answer == b""
        assert other.call("ping")
        other.close()
    assert not caplog.records


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("moveByVelocity", (float("nan"), 0, 0, 1, 0, STRAIGHT, "")),
        ("simSetVehiclePose", ({"position": {"x_val": float("inf")}}, True, "")),
        ("simSetObjectPose", ("Box_0", {"position": {"x_val": float("nan")}}, True)),
        ("simGetCameraInfo", ("nope", "", False)),
        ("simListSceneObjects", ("(",)),
        ("simSpawnObject", ("A", "Teapot", {}, {}, False, False)),
        ("simGetImage", ("0", 77, "", False)),
        ("simContinueForTime", (1e12,)),
    ],
)
def test_senseless_arguments_get_an_error_and_change_nothing(method, arguments):
    with connected(Simulator(scene_of(box(9, 0, 1, 1)))) as rpc:
        hovering(rpc)
        with pytest.raises(Refusal):
            rpc.call(method, *arguments)
        rpc.call("simContinueForTime", 1)

        assert state(rpc).kinematics_estimated.position.array() == pytest.approx([0, 0, -20])


def test_it_listens_on_loopback_and_names_a_taken_port():
    with Simulator().serving(0) as address:
        host, port = parse_address(address)

        assert host == "127.0.0.1"
        with pytest.raises(InputError, match="Choose another"), Simulator().serving(port):
            pass
