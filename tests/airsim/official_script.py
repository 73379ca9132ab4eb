"""A typical AirSim script. It runs in the official client's own environment."""

import sys

import airsim
import cv2
import numpy as np

client = airsim.MultirotorClient(sys.argv[1], int(sys.argv[2]), timeout_value=60)
client.confirmConnection()
client.enableApiControl(True)
client.armDisarm(True)
assert client.getMultirotorState().landed_state == airsim.LandedState.Landed
assert abs(client.getImuData().linear_acceleration.z_val + 9.81) < 0.01
assert abs(client.getBarometerData().pressure - 99_868) < 5  # the standard atmosphere at 122 m
assert client.getMagnetometerData().magnetic_field_body.x_val > 0.3  # It faces north.
nowhere = client.simGetObjectPose("Non-Existent")
assert nowhere.containsNan()
assert client.simSetObjectPose("Non-Existent", nowhere) is False

client.takeoffAsync().join()
assert client.getMultirotorState().landed_state == airsim.LandedState.Flying
client.moveToPositionAsync(8, 0, -5, 3).join()
client.hoverAsync().join()
position = client.simGetVehiclePose().position
assert position.distance_to(airsim.Vector3r(8, 0, -5)) < 1
assert client.getGpsData().gnss.geo_point.latitude > 47.6415

client.simPause(True)
png, raw, depth = client.simGetImages(
    [
        airsim.ImageRequest("0", airsim.ImageType.Scene),
        airsim.ImageRequest("0", airsim.ImageType.Scene, False, False),
        airsim.ImageRequest("0", airsim.ImageType.DepthPlanar, True),
    ]
)
decoded = cv2.imdecode(np.frombuffer(png.image_data_uint8, np.uint8), cv2.IMREAD_COLOR)
assert decoded.tobytes() == raw.image_data_uint8
assert abs(airsim.get_pfm_array(depth)[42, 42] - (14 - depth.camera_position.x_val)) < 0.2
client.simAddDetectionFilterMeshName("0", airsim.ImageType.Scene, "Box*")
[found] = client.simGetDetections("0", airsim.ImageType.Scene)
assert found.box2D.min.x_val < raw.width / 2 < found.box2D.max.x_val
client.simPause(False)

client.landAsync().join()
assert client.simGetCollisionInfo().object_name == "Ground"
client.reset()
assert not client.isApiControlEnabled()
print("done")
