"""A recording's frames, the ways to play it, and how a tracker is judged on its clips."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from unreal_blocks.camera import Camera

SHORTEST, LONGEST = 3.0, 20.0  # s of a clip
ENDING = 3.0  # s at a clip's end, by which it is judged
REACH, STEREO_ERROR = 10.0, 0.006  # of a small stereo camera: m, and m for each m^2 of range


class Frame(NamedTuple):
    time: float  # s
    colour: np.ndarray  # (H', W', 3) RGB
    depth: np.ndarray  # (H, W) m
    eye: np.ndarray  # (3,) m, world
    axes: np.ndarray  # (3, 3) camera to world
    people: dict[int, np.ndarray]  # each one's annotated box, in the depth's pixels
    detected: np.ndarray  # (N, 5): a detector's boxes, and their scores


class Recording(NamedTuple):
    name: str
    camera: Camera
    frames: list[Frame]
    depth_range: float | None = None  # m


class Clip(NamedTuple):
    person: int
    frames: list[Frame]


def iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union, of one box (4,) with each of some others (N, 4 or more)."""
    corners = np.maximum(box[:2], others[:, :2]), np.minimum(box[2:4], others[:, 2:4])
    shared = (corners[1] - corners[0]).clip(0).prod(axis=1)
    areas = (box[2:4] - box[:2]).prod() + (others[:, 2:4] - others[:, :2]).prod(axis=1)
    return shared / (areas - shared + 1e-9)


def backwards(recording: Recording) -> Recording:
    frames = [frame._replace(time=-frame.time) for frame in reversed(recording.frames)]
    return recording._replace(frames=frames)


def with_a_worse_detector(recording: Recording) -> Recording:
    """It drops a fifth of the boxes, and shifts each edge by 5% of the box's size."""
    random, frames = np.random.default_rng(0), []
    for frame in recording.frames:
        boxes = frame.detected[random.random(len(frame.detected)) > 0.2]
        sizes = np.tile(boxes[:, 2:4] - boxes[:, :2], 2)
        boxes[:, :4] += 0.05 * sizes * random.normal(size=sizes.shape)
        frames.append(frame._replace(detected=boxes))
    return recording._replace(frames=frames)


def with_stereo_depth(recording: Recording) -> Recording:
    """Patches of 8 pixels are off together, and nothing returns from beyond REACH."""
    random, frames = np.random.default_rng(0), []
    size = recording.camera.width, recording.camera.height
    for frame in recording.frames:
        errors = cv2.resize(random.normal(size=(size[1] // 8, size[0] // 8)), size)
        true = np.where(frame.depth < REACH, frame.depth, 0)
        frames.append(frame._replace(depth=np.float32(true + STEREO_ERROR * true**2 * errors)))
    return recording._replace(frames=frames, depth_range=REACH)


def clips_of(recording: Recording, rate: float, every: float = 2.0) -> Iterator[Clip]:
    """At about `rate` frames a second. One person's clips begin `every` so many seconds.

    Each begins when its person is detected and overlaps nobody, and ends just before they leave.
    """
    frames = recording.frames
    interval = frames[1].time - frames[0].time
    stride = max(round(1 / rate / interval), 1)
    for person in sorted({person for frame in frames for person in frame.people}):
        there = np.flatnonzero([person in frame.people for frame in frames])
        for run in np.split(there, np.flatnonzero(np.diff(there) > 1) + 1):
            start, end = run[0] + round(0.3 / interval), run[-1] - round(0.5 / interval)
            while start + SHORTEST / interval < end:
                if _is_clear(frames[start], person):
                    last = min(start + round(LONGEST / interval), end)
                    yield Clip(person, frames[start:last:stride])
                    start += round(every / interval)
                else:
                    start += 1


def _is_clear(frame: Frame, person: int) -> bool:
    box = frame.people[person]
    is_alone = (iou(box, np.array([*frame.people.values()])) > 0.1).sum() == 1
    return is_alone and iou(box, frame.detected).max(initial=0) > 0.5


def verdict(clip: Clip, frame: Frame, box: np.ndarray) -> str:
    """A box is right if it fits the person nearly as well as it fits anyone."""
    own = iou(np.asarray(box), frame.people[clip.person][None])[0]
    best = iou(np.asarray(box), np.array([*frame.people.values()])).max()
    return "right" if own > max(0.15, 0.6 * best) else "wrong"


def ending(clip: Clip, boxes: list) -> str:
    """Whom a tracker's last four `boxes` were mostly on. With none at the end, it is "lost"."""
    late = [
        verdict(clip, frame, box)
        for frame, box in zip(clip.frames, boxes, strict=True)
        if box is not None and frame.time > clip.frames[-1].time - ENDING
    ]
    return Counter(late[-4:] or ["lost"]).most_common(1)[0][0]
