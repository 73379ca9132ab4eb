"""View 1 of PETS 2009 S2.L1, whose camera is fixed and calibrated.

Both tables have a heading, and boxes in the video's pixels. Frames count from 0.
Annotations: frame, person, left, top, right, bottom. Detections: frame, left, top, right, bottom.
"""

import math

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from footage.clips import Frame, Recording
from unreal_blocks.camera import Camera

# The data set's calibration, in Tsai's model. Its world has z up, and ours has z down.
ANGLES, SHIFT = (2.0405459, -0.8933770, -0.4305612), (0.8287321, -3.1754796, 35.4692985)  # rad, m
FOCAL_MM, KAPPA = 5.5549183, 5.1113044e-3
CENTRE, PIXEL_MM = np.array([324.22149, 282.56650]), np.array([5.1273271e-3 / 1.0937855, 4.65e-3])
LENS = Rotation.from_euler("xyz", ANGLES).as_matrix() * (1, -1, -1)  # world to right, down, ahead
EYE = -LENS.T @ SHIFT
YAW, PITCH = math.atan2(LENS[2, 1], LENS[2, 0]), -math.asin(LENS[2, 2])
# The follower is shown a pinhole without roll, wide enough to hold the horizon.
AXES = Rotation.from_euler("ZY", (YAW, PITCH)).as_matrix()
CAMERA = Camera(450, 380, math.degrees(2 * math.atan(225 / 595)))
MIDDLE = np.array([CAMERA.width, CAMERA.height]) / 2
VIDEO_RATE = 7  # frames/s


def rays_of(pixels: np.ndarray) -> np.ndarray:
    """World directions of our camera's pixels (..., 2), one metre deep."""
    return np.insert((pixels - MIDDLE) / CAMERA.focal, 0, 1, axis=-1) @ AXES.T


def to_video(pixels: np.ndarray) -> np.ndarray:
    seen = rays_of(pixels) @ LENS.T
    ideal = distorted = FOCAL_MM * seen[..., :2] / seen[..., 2:]
    for _ in range(10):
        distorted = ideal / (1 + KAPPA * np.square(distorted).sum(-1, keepdims=True))
    return (distorted / PIXEL_MM + CENTRE).astype(np.float32)


def box_from_video(box: np.ndarray) -> np.ndarray:
    across, down = (box[:2] + box[2:]) / 2
    sides = np.array([(box[0], down), (across, box[1]), (box[2], down), (across, box[3])])
    distorted = (sides - CENTRE) * PIXEL_MM
    ideal = distorted * (1 + KAPPA * np.square(distorted).sum(1, keepdims=True))
    seen = np.insert(ideal, 2, FOCAL_MM, axis=1) @ LENS @ AXES
    pixels = MIDDLE + CAMERA.focal * seen[:, 1:] / seen[:, :1]
    return pixels[range(4), (0, 1, 0, 1)]


def grid(scale: int) -> np.ndarray:
    return (np.indices((CAMERA.width * scale, CAMERA.height * scale)).T + 0.5) / scale


def depth_of(moving: np.ndarray, boxes: list[np.ndarray], rays: np.ndarray) -> np.ndarray:
    """The ground, and each box's moving pixels upright at its feet. The video has no depth."""
    depth = np.where(rays[..., 2] > 0.02, -EYE[2] / rays[..., 2], np.inf).astype(np.float32)
    ahead = np.array([math.cos(YAW), math.sin(YAW), 0])
    for box in sorted(boxes, key=lambda box: box[3]):
        foot = rays_of(np.array([(box[0] + box[2]) / 2, box[3]]))
        left, top, right, bottom = box.clip(0).round().astype(int)
        part = slice(top, bottom), slice(left, right)
        upright = -EYE[2] / foot[2] * (foot @ ahead) / (rays[part] @ ahead) - 0.1
        np.copyto(depth[part], upright, where=moving[part])
    return depth


def read_pets(video: str, annotations: str, detections: str) -> Recording:
    reader = cv2.VideoCapture(video)
    people, found = (np.loadtxt(it, delimiter=",", skiprows=1) for it in (annotations, detections))
    pictures = [reader.read()[1] for _ in range(int(people[:, 0].max()) + 1)]
    background = np.median(pictures[::12], axis=0).astype(np.uint8)
    coarse, fine, rays, frames = to_video(grid(1)), to_video(grid(2)), rays_of(grid(1)), []
    for number in sorted(set(people[:, 0].astype(int))):
        changed = (cv2.absdiff(pictures[number], background).max(axis=2) > 35).astype(np.uint8)
        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((3, 3)))
        moving = cv2.remap(changed, coarse, None, cv2.INTER_NEAREST) > 0
        colour = cv2.remap(pictures[number], fine, None, cv2.INTER_NEAREST)[..., ::-1].copy()
        boxes = {int(row[1]): box_from_video(row[2:6]) for row in people if row[0] == number}
        detected = [(*box_from_video(row[1:5]), 1.0) for row in found if row[0] == number]
        depth = depth_of(moving, [*boxes.values()], rays)
        frames.append(
            Frame(
                number / VIDEO_RATE, colour, depth, EYE, AXES, boxes, np.reshape(detected, (-1, 5))
            )
        )
    return Recording("PETS09-S2L1", CAMERA, frames)
