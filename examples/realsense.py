"""Follow a person with a RealSense that is bolted to a PX4 drone, and YOLO.

Change the constants to describe your drone, and call `main` with your link to its autopilot.
That needs two methods:

    messages()  The messages that have come since the last call, each as a dict of arguments for
                `Follower.add_pose`. Their times are those of measurement, as `time.time()` counts.
    fly(north, east, down, yaw_rate)  Sends a velocity in m/s and a yaw rate in rad/s.
"""

import math
import time

import numpy as np
import pyrealsense2 as rs

import tracking

MOUNT = tracking.Mount(position=(0.2, 0.0, 0.0), pitch=-10)  # m ahead, and degrees up
VEHICLE = {"preset": "px4", "radius": 0.35}
MIN_RANGE, DEPTH_RANGE = 0.3, 10.0  # m
LATENCY = 0.08  # s from exposure to arrival, for frames that the camera has not dated
PATIENCE = 200  # ms to wait for a frame


def follow(camera, detect, autopilot, clock=time.time):
    """Fly for as long as it is iterated, and give the follower's status after each command.

    `camera` is a started pipeline. `detect` takes an RGB picture, and gives rows of boxes.
    """
    streams = camera.get_active_profile()
    lens = streams.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
    fov = math.degrees(2 * math.atan(lens.width / 2 / lens.fx))
    # It takes seconds to load, so it is made before there is a target.
    follower = tracking.Follower(
        "pretrained",
        fov=fov,
        mount=MOUNT,
        vehicle=VEHICLE,
        depth_range=DEPTH_RANGE,
        min_range=MIN_RANGE,
    )
    align = rs.align(rs.stream.color)  # Depth gets the colour image's pixels.
    while True:
        has_come, frames = camera.try_wait_for_frames(PATIENCE)
        shot = {}  # Without frames, `step` brakes.
        if has_come and frames.get_depth_frame() and frames.get_color_frame():
            shot = images(align.process(frames), clock())
            shot["boxes"] = detect(shot["colour"])
            if not follower.has_target and len(shot["boxes"]) == 1:  # They must be alone in view.
                follower.reset(shot["boxes"][0])
        for message in autopilot.messages():
            follower.add_pose(**message)
        autopilot.fly(*follower.step(**shot, time=clock()))
        yield follower.status


def images(frames, arrived):
    depth = frames.get_depth_frame()
    is_dated = depth.get_frame_timestamp_domain() == rs.timestamp_domain.global_time
    metres = np.asarray(depth.get_data()) * np.float32(depth.get_units())
    return {
        "depth": np.where(metres < DEPTH_RANGE, metres, 0),  # Farther returns are mostly noise.
        "colour": np.asarray(frames.get_color_frame().get_data()),
        "taken": min(depth.get_timestamp() / 1000, arrived) if is_dated else arrived - LATENCY,
    }


def main(autopilot):
    from ultralytics import YOLO

    model, camera, said = YOLO("yolo11n.pt"), rs.pipeline(), None

    def detect(picture):
        return model(picture[..., ::-1], classes=[0], verbose=False)[0].boxes.data.cpu().numpy()

    camera.start()
    for status in follow(camera, detect, autopilot):
        if status != said:
            print(said := status)
