"""Fly an exported policy with the official `airsim` client.

    python examples/fly_in_airsim.py EXPORT TARGET_NAME [HOST PORT]

The drone must start on level ground, facing the target. It needs no TensorFlow.
"""

import math
import sys

import airsim
import numpy as np

from tracking import Follower
from unreal_blocks.airsim.wire import Quaternion, yaw_of

export, target, host, port = [*sys.argv[1:], "127.0.0.1", "41451"][:4]
STEPS, HEIGHT = 60, 3.0

client = airsim.MultirotorClient(host, int(port))
client.enableApiControl(True)
client.armDisarm(True)
client.simSetSegmentationObjectID(".*", 0, True)
client.simSetSegmentationObjectID(target, 1)
looking_down = airsim.to_quaternion(math.radians(-20), 0, 0)
# The pose counts from the camera's mount, which is already on the drone's nose.
client.simSetCameraPose("0", airsim.Pose(airsim.Vector3r(), looking_down))
client.takeoffAsync().join()
client.moveToZAsync(-HEIGHT, 1).join()

follower = None
for _ in range(STEPS):
    depth, segments = client.simGetImages(
        [
            airsim.ImageRequest("0", airsim.ImageType.DepthPlanar, True, False),
            airsim.ImageRequest("0", airsim.ImageType.Segmentation, False, False),
        ]
    )
    colours = np.frombuffer(segments.image_data_uint8, np.uint8).reshape(segments.height, -1, 3)
    people = colours.any(axis=2)  # Id 0 is black.
    if follower is None:
        rows, columns = people.nonzero()
        follower = Follower(export, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))

    state = client.getMultirotorState().kinematics_estimated
    command = follower.step(
        airsim.get_pfm_array(depth),
        people,
        position=state.position.to_numpy_array(),
        velocity=state.linear_velocity.to_numpy_array(),
        yaw=yaw_of(Quaternion(**vars(state.orientation)).matrix()),
        yaw_rate=state.angular_velocity.z_val,
        camera_position=depth.camera_position.to_numpy_array(),
        camera_rotation=Quaternion(**vars(depth.camera_orientation)).matrix(),
    )
    turn = airsim.YawMode(True, math.degrees(command.yaw_rate))
    client.moveByVelocityAsync(*command[:3], follower.step_seconds, yaw_mode=turn).join()
    print("box:", follower.box)

client.simSetCameraPose("0", airsim.Pose())
client.hoverAsync().join()
