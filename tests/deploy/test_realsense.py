"""examples/realsense.py with Intel's own library, on a software camera that shows our simulator."""

import math
import runpy
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from flights import sense
from helpers import command

from tracking.config.merge import configure
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scene

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

RECIPE = Path(__file__).parents[2] / "examples" / "realsense.py"
CAMERA = Camera(160, 90, fov=69, pitch=-10, offset=0.2)  # a D435's view, with the recipe's mount
RATE, LATE, EPOCH = 25, 2, 1.8e9  # frames/s; frames by which each arrives late; s
UNIT = 0.00025  # m of depth: not the usual millimetre


class SoftwareCamera:
    def __init__(self, domain):
        self._device, self._domain, self._streams, self._count = rs.software_device(), domain, [], 0
        self._add("Depth", rs.stream.depth, rs.format.z16, 2)
        self._add("Color", rs.stream.color, rs.format.rgb8, 3)
        (sensor, depth, _), (_, colour, _) = self._streams
        sensor.add_read_only_option(rs.option.depth_units, UNIT)
        same_place = rs.extrinsics()
        same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
        depth.register_extrinsics_to(colour, same_place)
        self._device.create_matcher(rs.matchers.default)
        self.pipeline = rs.pipeline(rs.context({"dds": False}))  # It must not search the network.
        self.pipeline.set_device(self._device)
        self.pipeline.start()

    def _add(self, name, kind, pixels, size):
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height, lens.fx, lens.fy = 160, 90, CAMERA.focal, CAMERA.focal
        lens.ppx, lens.ppy = 79.5, 44.5
        stream.type, stream.fmt, stream.bpp, stream.uid = kind, pixels, size, len(self._streams)
        stream.width, stream.height, stream.fps, stream.intrinsics = 160, 90, RATE, lens
        sensor = self._device.add_sensor(name)
        self._streams.append((sensor, sensor.add_video_stream(stream, True), size))

    def show(self, frames, taken):
        depth = np.where(frames.depth[0] < 16, frames.depth[0] / UNIT, 0).astype(np.uint16)
        self._count += 1
        for (sensor, profile, size), image in zip(
            self._streams, (depth, frames.colour[0]), strict=True
        ):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = image, size, 160 * size
            frame.timestamp, frame.domain = 1000 * taken, self._domain
            frame.frame_number, frame.depth_units = self._count, UNIT
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)


class Drone:
    """It leans as it flies, and reports its attitude at 25 Hz and its position at 5."""

    def __init__(self):
        vehicle = configure({"vehicle": {"preset": "px4", "radius": 0.35}}).vehicle.model
        self.world = BuiltinWorld(1, CAMERA, 1 / RATE, vehicle=vehicle)
        self.world.reset([0], [draw_scene("blocks", index=2)], [0])
        self.steps, self.tilt, self.gaps = 0, (0.0, 0.0), []
        self.views = deque([(*sense(self.world, CAMERA, self.tilt), self.clock())], LATE + 1)

    def clock(self):
        return EPOCH + self.steps / RATE

    def messages(self):
        drone = self.views[-1][0].drone
        yield {"time": self.clock(), "attitude": (*self.tilt, drone.yaw[0])}
        if self.steps % 5 == 0:
            yield {
                "time": self.clock(),
                "position": drone.position[0],
                "velocity": drone.velocity[0],
            }

    def fly(self, *velocity):
        before = self.views[-1][0].drone.velocity[0]
        self.world.step(command(*velocity))
        drone, self.steps = self.world.sense()[0].drone, self.steps + 1
        push = (drone.velocity[0] - before) * RATE + 0.35 * drone.velocity[0]
        lean = complex(*push[:2]) * np.exp(-1j * drone.yaw[0]) / 9.81
        self.tilt = math.atan(lean.imag), -math.atan(lean.real)
        frames, truth = sense(self.world, CAMERA, self.tilt)
        self.views.append((frames, truth, self.clock()))
        self.gaps.append(math.dist(truth.people[0, 0, :2], drone.position[0, :2]))
        assert not truth.collided[0]


@pytest.mark.parametrize("domain", ["global_time", "hardware_clock"])
def test_the_recipe_follows_a_walker_and_brakes_when_the_camera_is_unplugged(domain):
    camera, drone = SoftwareCamera(getattr(rs.timestamp_domain, domain)), Drone()

    def detect(picture):
        return [[*box, 0.9, 0] for box in drone.views[0][1].target_box if box.any()]

    recipe = runpy.run_path(str(RECIPE))["follow"]
    flight, statuses = recipe(camera.pipeline, detect, drone, drone.clock), []
    recipe.__globals__["PATIENCE"] = 2000  # ms, for a busy machine
    for _ in range(20 * RATE):
        frames, _, taken = drone.views[0]
        camera.show(frames, taken if domain == "global_time" else taken - EPOCH)
        statuses.append(next(flight))
    recipe.__globals__["PATIENCE"] = 1
    unplugged = [next(flight) for _ in range(3 * RATE)]
    camera.pipeline.stop()

    assert sum(it == "following" for it in statuses) > 0.85 * len(statuses)
    assert not any(it.startswith("stopped") for it in statuses[2 * RATE :])
    assert np.mean(drone.gaps[5 * RATE : 20 * RATE]) == pytest.approx(4, abs=0.75)
    assert unplugged[-1].startswith("stopped")
    assert np.linalg.norm(drone.views[-1][0].drone.velocity) < 0.15
