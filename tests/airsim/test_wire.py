"""Our client and our server, each against the bytes of the real ones."""

import contextlib
import json
import socket
import threading

import cv2
import msgpack
import numpy as np
import pytest
from helpers import DATA, box, scene_of, standing
from hypothesis import given
from hypothesis import strategies as st
from simulators import Simulator, captures

import tracking
from unreal_blocks.airsim import wire
from unreal_blocks.airsim.rpc import Connection, Refusal
from unreal_blocks.airsim.settings import AirSimError, parse_address
from unreal_blocks.inputs import InputError

RECORDED = {
    line["case"]: (bytes.fromhex(line["request_hex"]), bytes.fromhex(line["reply_hex"] or ""))
    for line in map(json.loads, (DATA / "wire.jsonl").read_text().splitlines())
}


def renumbered(message, number):
    old = msgpack.packb(msgpack.unpackb(message)[1])
    return message[:2] + msgpack.packb(number) + message[2 + len(old) :]


@contextlib.contextmanager
def playing_back(reply):
    """A client whose server dribbles out these bytes. Yields it, and what it sent."""
    heard = []

    def serve():
        with listener.accept()[0] as peer, contextlib.suppress(ConnectionError):
            heard.append(peer.recv(9999))
            for start in range(0, len(reply), 7):
                peer.sendall(reply[start : start + 7])
            while peer.recv(9999):  # The client may have more to send, so it hangs up first.
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=serve)).start()
        with contextlib.closing(Connection(f"127.0.0.1:{listener.getsockname()[1]}", 5)) as rpc:
            yield rpc, heard
        thread.join()


@pytest.mark.parametrize(
    ("case", "arguments"),
    [
        ("moveByVelocity", (1.0, 0.5, -0.5, 0.25, 0, wire.YawMode(True, 30.0), "")),
        ("simContinueForTime", (0.25,)),
        ("simSetSegmentationObjectID_regex", (".*", 0, True)),
        ("struct_map", (wire.Pose(wire.Vector(1.0, 2.0, -3.0)), True, "")),
        ("images_DepthPlanar_float", ([wire.ImageRequest("0", 1, True, False)], "", False)),
    ],
)
def test_our_client_sends_the_recorded_bytes(case, arguments):
    request, reply = RECORDED[case]
    with playing_back(renumbered(reply, 0)) as (rpc, heard):
        rpc.call(msgpack.unpackb(request)[2], *arguments)

    assert heard == [renumbered(request, 0)]


def form(value):
    """A value's types and keys. A map's order and a list's length do not matter."""
    if isinstance(value, dict):
        return frozenset((key, form(item)) for key, item in value.items())
    return frozenset(map(form, value)) if isinstance(value, list) else type(value)


def test_every_request_of_a_flight_has_the_form_of_a_recorded_one():
    sent = set()

    class Listener(Simulator):
        async def dispatch(self, name, arguments):
            sent.add((name, *map(form, arguments)))
            return await super().dispatch(name, arguments)

    with Listener(scene_of(standing(5, 0))).serving(0) as address:
        tracking.evaluate("pid", level="blocks", episodes=1, steps=2, airsim=address)
        tracking.evaluate("pid", target="Person", episodes=1, steps=2, airsim=address)

    accepted = [pair for pair in RECORDED.values() if pair[1] and not msgpack.unpackb(pair[1])[2]]
    requests = [msgpack.unpackb(request) for request, _ in accepted]
    assert len(sent) > 20
    assert sent <= {(name, *map(form, arguments)) for _, _, name, arguments in requests}


def test_our_client_reads_recorded_images():
    reply = RECORDED["images_segmentation_and_depth"][1]
    with playing_back(renumbered(reply, 0)) as (rpc, _):
        segments, depth = rpc.call("simGetImages", returns=list[wire.Image])

    assert depth.floats().ravel().tolist() == msgpack.unpackb(reply)[3][1]["image_data_float"]
    assert depth.floats()[2, 5] == 5
    assert segments.rgb()[2, 5].tolist() == [153, 108, 6]


def test_our_client_reads_an_empty_capture_an_error_and_replies_out_of_order():
    cases = {2: "images_empty", 1: "error_wrong_type", 0: "state_flying"}
    with playing_back(b"".join(renumbered(RECORDED[c][1], n) for n, c in cases.items())) as (
        rpc,
        _,
    ):
        state, refused, empty = (rpc.send("any") for _ in range(3))

        assert rpc.wait(state, wire.State).kinematics_estimated.position.z_val < -1
        assert [it.floats() or it.rgb() for it in rpc.wait(empty, list[wire.Image])] == [None] * 2
        with pytest.raises(Refusal, match="bad_cast"):
            rpc.wait(refused)


def test_something_else_on_the_port_is_named():
    with playing_back(b"HTTP/1") as (rpc, _), pytest.raises(AirSimError, match="Check the port"):
        rpc.call("ping")


def layout(message):
    """The message's bytes with its values blanked: types, widths, keys and their order."""
    unpacker = msgpack.Unpacker()
    unpacker.feed(message)

    def walk():
        tag = message[unpacker.tell()]
        if tag >> 4 == 8 or tag == 0xDE:
            return [(unpacker.unpack(), walk()) for _ in range(unpacker.read_map_header())]
        if tag >> 4 == 9 or tag == 0xDC:
            return [walk() for _ in range(unpacker.read_array_header())]
        value = unpacker.unpack()
        return tag if isinstance(value, float) else type(value)

    return walk()


# Their values belong to the level, the clock or the flight, so only the layout can be the same.
LAYOUT_ONLY = [
    "getSettingsString",
    "collision_on_ground",
    "collision_second_read",
    "state_landed",
    "state_flying",
    "simGetVehiclePose",
    "simGetGroundTruthKinematics",
    "simGetImage",
    "simGetCameraInfo",
    "images_Scene_png",
    "images_Segmentation_raw",
    "images_DepthPlanar_float",
    "images_segmentation_and_depth",
    "simListSceneObjects",
    "takeoff_while_moving",
    "bin_for_string",
]


def test_our_server_answers_the_recorded_requests_with_the_recorded_bytes():
    async def as_recorded(simulator, arguments, assets):
        """The recording's level was not Blocks, and lacked its two cubes."""
        return [it for it in assets if not it.startswith("1M_")]

    settings = captures(*[(image_type, 8, 6, 90) for image_type in (0, 1, 5)]) | {"ClockSpeed": 4}
    simulator = Simulator(
        scene_of(box(50, 50, 1, 1)), settings, ground_level=0, simListAssets=as_recorded
    )
    replies, framer = {}, msgpack.Unpacker()

    with (
        simulator.serving(0) as address,
        socket.create_connection(parse_address(address), 9) as peer,
    ):
        stream, start = b"", 0
        for number, (case, (request, reply)) in enumerate(RECORDED.items()):
            peer.sendall(renumbered(request, number) if reply else request)
            if case == "simDestroyObject_unknown":  # The recording paused here, off the record.
                peer.sendall(msgpack.packb([2, "simPause", [True]]))
            while reply and number not in replies and not case.endswith(".1"):
                stream += (data := peer.recv(99999))
                framer.feed(data)
                for message in framer:
                    replies[message[1]], start = stream[start : framer.tell()], framer.tell()

    for number, (case, (_, reply)) in enumerate(RECORDED.items()):
        if case in LAYOUT_ONLY:
            assert layout(replies[number]) == layout(reply), case
        elif reply and case != "images_empty":
            assert replies[number] == renumbered(reply, number), case
    assert list(replies).index(list(RECORDED).index("overlapping_moves.2")) < list(replies).index(
        list(RECORDED).index("overlapping_moves.1")
    )
    png = msgpack.unpackb(replies[list(RECORDED).index("simGetImage")])[3]
    assert cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED).shape == (6, 8, 4)


def test_a_recorded_rotation():
    pose = msgpack.unpackb(RECORDED["simSetCameraPose"][0])[3][1]  # 20 degrees down

    assert wire.Quaternion(**pose["orientation"]).matrix() == pytest.approx(
        wire.rotation_of(0, np.radians(-20))
    )
    assert wire.rotation_of(np.pi / 2, 0, np.pi / 2)[:, 1] == pytest.approx([0, 0, 1])


@given(st.tuples(*[st.floats(-4, 4)] * 3))
def test_quaternions_round_trip(angles):
    rotation = wire.rotation_of(*angles)

    assert wire.Quaternion.of(rotation).matrix() == pytest.approx(rotation, abs=1e-9)


def test_addresses():
    assert parse_address("localhost") == ("localhost", 41451)
    assert parse_address("[::1]:7") == ("::1", 7)
    for bad in "", "127.0.0.1:0", "127.0.0.1:99999", "http://localhost:1", "a..b:1":
        with pytest.raises(InputError, match="HOST:PORT"):
            parse_address(bad)
