"""Sequences of the MOTChallenge: a folder with img1/, gt/gt.txt and det/det.txt.

They have neither depth nor a calibration. The horizon comes from how people shrink toward it, the
turns from optical flow, and the depth from the annotated boxes.
"""

import math
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from footage.clips import Frame, Recording
from unreal_blocks.camera import Camera

# Frames a second; the view's width in degrees, which is a guess; and the camera's m/s, likewise.
SEQUENCES = {
    "ETH-Sunnyday": (14, 65, 1.1),
    "KITTI-17": (10, 82, 0.0),
    "MOT16-09": (30, 65, 0.0),
    "MOT16-11": (30, 65, 1.1),
    "TUD-Stadtmitte": (25, 35, 0.0),
}
HEIGHT = 240  # pixels of the depth. The colour has twice as many.
STATURE, SPREAD = 1.72, 0.08  # m: each person's is drawn from these
# From the crown down: where each part ends, and its half width, in statures.
SILHOUETTE = (0.14, 0.05), (0.55, 0.13), (1.0, 0.09)
LEAST_SCORE = 0.5


def read_mot(folder: Path) -> Recording:
    rate, fov, speed = SEQUENCES[folder.name]
    files = sorted((folder / "img1").glob("*.jpg"))
    height, width = cv2.imread(str(files[0])).shape[:2]
    camera = Camera(round(width * HEIGHT / height), HEIGHT, fov)
    size = 2 * camera.width, 2 * camera.height
    pictures = [cv2.resize(cv2.imread(str(it)), size, interpolation=cv2.INTER_AREA) for it in files]
    people, found = (_rows(folder / it, HEIGHT / height) for it in ("gt/gt.txt", "det/det.txt"))
    people = people[(people[:, 6] > 0) & (people[:, 0] < len(files))]
    found = found[found[:, 6] >= LEAST_SCORE]

    eye_height, pitches = _horizons(people, camera, len(files), rate, is_moving=speed > 0)
    yaws = _turns(pictures, people, camera) if speed else np.zeros(len(files))
    course = gaussian_filter1d(yaws, rate / 2, mode="nearest")
    steps = speed / rate * np.column_stack([np.cos(course), np.sin(course), 0 * course])
    eyes, depths = steps.cumsum(axis=0) - (0, 0, eye_height), _depths(people, camera, rate)
    frames = []
    for number, picture in enumerate(pictures):
        here, detected = people[:, 0] == number, found[found[:, 0] == number, 2:7]
        axes = Rotation.from_euler("ZY", (yaws[number], pitches[number])).as_matrix()
        frames.append(
            Frame(
                time=number / rate,
                colour=picture[..., ::-1].copy(),
                depth=_draw(camera, axes, eye_height, people[here, 2:6], depths[here]),
                eye=eyes[number],
                axes=axes,
                people={int(row[1]): row[2:6] for row in people[here]},
                detected=np.minimum(detected, (np.inf, np.inf, camera.width, HEIGHT, 1)),
            )
        )
    return Recording(folder.name, camera, frames)


def _rows(file: Path, scale: float) -> np.ndarray:
    """(N, 7): the frame from 0, the person, the box's edges in our pixels, and a flag or score."""
    rows = np.loadtxt(file, delimiter=",", usecols=range(7))
    rows[:, 0] -= 1
    rows[:, 4:6] += rows[:, 2:4]
    rows[:, 2:6] *= scale
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _horizons(
    people: np.ndarray, camera: Camera, count: int, rate: float, is_moving: bool
) -> tuple[float, np.ndarray]:
    """The camera's height (m), and its pitch (rad) in each frame."""
    sizes, feet = people[:, 5] - people[:, 3], people[:, 5]
    share, horizon = np.polyfit(sizes, feet, 1)
    rows = np.full(count, horizon)
    if is_moving:
        numbers = np.unique(people[:, 0])
        each = [np.median((feet - share * sizes)[people[:, 0] == it]) for it in numbers]
        rows = gaussian_filter1d(np.interp(range(count), numbers, each), rate / 10, mode="nearest")
    return share * STATURE, np.arctan((rows - camera.height / 2) / camera.focal)


def _turns(pictures: list[np.ndarray], people: np.ndarray, camera: Camera) -> np.ndarray:
    """Each frame's yaw (rad). Moving forward only magnifies the picture round its middle."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in pictures]
    middle, yaws = np.array([camera.width, camera.height], np.float32), [0.0]
    for number, grey in enumerate(greys[:-1]):
        still = np.full(grey.shape, 255, np.uint8)
        for left, top, right, bottom in 2 * people[people[:, 0] == number, 2:6].clip(0).astype(int):
            still[top:bottom, left:right] = 0
        before = cv2.goodFeaturesToTrack(grey, 150, 0.01, 12, mask=still)
        after = cv2.calcOpticalFlowPyrLK(grey, greys[number + 1], before, None)[0]
        shift = cv2.estimateAffinePartial2D(before - middle, after - middle)[0][0, 2]
        yaws.append(yaws[-1] - math.atan(shift / 2 / camera.focal))
    return np.array(yaws)


def _depths(people: np.ndarray, camera: Camera, rate: float) -> np.ndarray:
    """m to the person in each row. A tracker cannot know their stature."""
    depths = np.empty(len(people))
    for person in np.unique(people[:, 1]):
        own = people[:, 1] == person
        stature = np.random.default_rng(int(person)).normal(STATURE, SPREAD)
        raw = camera.focal * stature / (people[own, 5] - people[own, 3])
        depths[own] = gaussian_filter1d(raw, rate / 5, mode="nearest")
    return depths


def _draw(
    camera: Camera, axes: np.ndarray, eye_height: float, boxes: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """The depth of flat ground, and of a silhouette in each box."""
    sinks = axes[2, 0] + axes[2, 2] * (np.arange(HEIGHT) + 0.5 - HEIGHT / 2) / camera.focal
    ground = np.where(sinks > 0.01, eye_height / sinks.clip(0.01), np.inf)
    depth = np.repeat(ground[:, None], camera.width, axis=1).astype(np.float32)
    for index in np.argsort(-depths):
        left, top, right, bottom = boxes[index]
        middle, size, start = (left + right) / 2, bottom - top, 0.0
        for end, half in SILHOUETTE:
            edges = top + start * size, top + end * size, middle - half * size, middle + half * size
            first_row, end_row, first_column, end_column = (max(round(it), 0) for it in edges)
            depth[first_row:end_row, first_column:end_column] = depths[index]
            start = end
    return depth
