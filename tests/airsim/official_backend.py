"""The backend, with the official client for its calls. It runs in that client's environment."""

import sys

import airsim

from tracking.config.merge import configure
from tracking.pilots.flights import fly_scenes
from tracking.pilots.loading import load
from tracking.worlds import world_for_episodes
from unreal_blocks.airsim.rpc import OfficialClient
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.levels import draw_scene

client = airsim.MultirotorClient(sys.argv[1], int(sys.argv[2]))
config = configure(steps=40, airsim=client)
with world_for_episodes(config, 1, client) as world:
    [(_, flight)] = fly_scenes(load("pid", config).pilot, config, world, [draw_scene("open")])
assert len(flight) == 40
assert flight["reward"].mean() > 0.9
assert not client.simIsPause()
assert not client.simListSceneObjects("TrackingDrone.*")

client.simPause(True)
try:
    OfficialClient(client, timeout=1).call("moveByVelocity", 0, 0, 0, 1, 0, {}, "")
except AirSimError as error:
    print("done" if "no answer to moveByVelocity" in str(error) else error)
