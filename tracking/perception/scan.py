"""A laser scanner's beams, sampled from the depth image so that every backend has them."""

import numpy as np

from tracking.config.schema import Config
from tracking.perception import pixels
from tracking.perception.observation import CLOSE, LIMIT
from unreal_blocks.world import Frames

BEAMS = 16  # side by side across the view
LEVEL = np.array([-0.03, 0.03])  # the scanner's plane, in shares of half the view's height
BANDS = np.array([-0.45, -0.15, 0.15, 0.45])  # above, level and below
HEIGHT_FEATURES = 2 + BEAMS * (len(BANDS) - 1)


def ranges(frames: Frames, config: Config, bands: np.ndarray) -> np.ndarray:
    """(B, bands, BEAMS) m from the camera to the nearest thing in each beam, left to right."""
    edges, camera = np.linspace(-1, 1, BEAMS + 1), config.camera
    depth, _ = pixels.nearest(frames, pixels.cells(frames.camera, camera, edges, bands))
    slants = (edges[1:] + edges[:-1]) / 2 * camera.width / 2 / camera.focal
    return depth * np.hypot(1, slants, dtype=np.float32)


def scan_row(frames: Frames, config: Config) -> np.ndarray:
    """(B, size) uint8: the level beams, interpolated to the image's width."""
    places = np.linspace(0, BEAMS - 1, config.pixels.size)
    shares = np.maximum(1 - abs(places - np.arange(BEAMS)[:, None]), 0)
    metres = np.minimum(ranges(frames, config, LEVEL)[:, 0], config.pixels.depth_range)
    return pixels.as_bytes(metres @ shares, config)


def describe_heights(frames: Frames, goals: np.ndarray, config: Config) -> np.ndarray:
    """(B, HEIGHT_FEATURES) float32: what a pilot needs to choose its height. See `Reach`."""
    drone = frames.drone
    closeness = (CLOSE / (CLOSE + ranges(frames, config, BANDS))) ** 2
    parts = drone.position[:, 2] - goals[:, 2], -drone.velocity[:, 2], *closeness.swapaxes(0, 1)
    return np.column_stack(parts).clip(-LIMIT, LIMIT).astype(np.float32)
