"""A laser scanner's beams, sampled from the depth image so that every backend has them."""

import numpy as np

from tracking.perception.images import pixels
from tracking.perception.observation import CLOSE
from tracking.perception.settings import PerceptionConfig
from unreal_blocks.world import Frames

BEAMS = 16  # side by side across the view
LEVEL = np.array([-0.03, 0.03])  # the scanner's plane, in shares of half the view's height
BANDS = np.array([-0.45, -0.15, 0.15, 0.45])  # above, level and below


def ranges(frames: Frames, config: PerceptionConfig, bands: np.ndarray) -> np.ndarray:
    """(B, bands, BEAMS) m from the camera to the nearest thing in each beam, left to right."""
    edges, camera = np.linspace(-1, 1, BEAMS + 1), config.camera
    depth, _ = pixels.nearest(frames, pixels.cells(frames.camera, camera, edges, bands))
    slants = (edges[1:] + edges[:-1]) / 2 * camera.width / 2 / camera.focal
    return depth * np.hypot(1, slants, dtype=np.float32)


def scan_row(frames: Frames, config: PerceptionConfig) -> np.ndarray:
    """(B, size) uint8: the level beams, interpolated to the image's width."""
    places = np.linspace(0, BEAMS - 1, config.pixels.size)
    shares = np.maximum(1 - abs(places - np.arange(BEAMS)[:, None]), 0)
    metres = np.minimum(ranges(frames, config, LEVEL)[:, 0], config.pixels.depth_range)
    return pixels.as_bytes(metres @ shares, config)


def beam_closeness(frames: Frames, config: PerceptionConfig) -> np.ndarray:
    """(B, 3 * BEAMS) float32: the closeness along each beam of each of the BANDS."""
    return ((CLOSE / (CLOSE + ranges(frames, config, BANDS))) ** 2).reshape(len(frames.depth), -1)
