"""A script for Cosys-AirSim, and then the backend through its client.

It runs in that client's environment, and finds the project's libraries in the folders given.
"""

import sys

import cosysairsim as airsim
import numpy as np

client = airsim.MultirotorClient(sys.argv[1], int(sys.argv[2]), timeout_value=60)
assert client.getServerVersion() >= client.getMinRequiredServerVersion()
assert client.getClientVersion() >= client.getMinRequiredClientVersion()

client.simPause(True)
[person] = [it for it in client.simListInstanceSegmentationObjects() if it.startswith("Person")]
assert not client.simSetSegmentationObjectID("Person", 1)  # That is the actor, not its mesh.
assert client.simSetSegmentationObjectID(person, 1)
assert client.simGetSegmentationObjectID(person) == 1
assert client.simGetObjectPose("Person").position.x_val == 6

client.simSetCameraPose("0", airsim.Pose(airsim.Vector3r(1, 0, 0)))
client.simSetCameraFov("0", 100)
info = client.simGetCameraInfo("0")
assert (round(info.pose.position.x_val, 2), info.fov) == (1.46, 100)
[raw] = client.simGetImages([airsim.ImageRequest("0", airsim.ImageType.Segmentation, False, False)])
assert [153, 108, 6] in np.frombuffer(raw.image_data_uint8, np.uint8).reshape(-1, 3).tolist()
assert client.simGetImage("0", airsim.ImageType.Scene).startswith(b"\x89PNG")

client.simSetDetectionFilterRadius("0", airsim.ImageType.Scene, 5000)
client.simAddDetectionFilterMeshName("0", airsim.ImageType.Scene, "Person*")
assert [it.name for it in client.simGetDetections("0", airsim.ImageType.Scene)] == ["Person"]
client.simClearDetectionMeshNames("0", airsim.ImageType.Scene)
client.simSetCameraFov("0", 90)

sys.path += sys.argv[3:]
import tracking  # noqa: E402

summary = tracking.evaluate("pid", airsim=client, target="Person", episodes=1, steps=40).summary
print("done" if summary["reward_percent"] > 90 else summary)
