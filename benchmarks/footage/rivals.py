"""Trackers to compare. Each gives the target's box in every frame of a clip, or None."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import tracking
from footage.clips import STEREO_ERROR, Clip, Frame, Recording, iou
from unreal_blocks.camera import Camera


@functools.cache
def _follower(fov: float, depth_range: float | None) -> tracking.Follower:
    return tracking.Follower("pretrained", (0, 0, 1, 1), fov, depth_range=depth_range)


def ours(recording: Recording, clip: Clip) -> list:
    follower, boxes = _follower(recording.camera.fov, recording.depth_range), []
    follower.reset(clip.frames[0].people[clip.person])
    times = [frame.time for frame in clip.frames]
    yaws = np.unwrap([math.atan2(frame.axes[1, 0], frame.axes[0, 0]) for frame in clip.frames])
    velocities = np.gradient([frame.eye for frame in clip.frames], times, axis=0)
    motions = zip(velocities, yaws, np.gradient(yaws, times), strict=True)
    for frame, (velocity, yaw, yaw_rate) in zip(clip.frames, motions, strict=True):
        pose = {"position": frame.eye, "velocity": velocity, "yaw": yaw, "yaw_rate": yaw_rate}
        pose |= {"camera_position": frame.eye, "camera_rotation": frame.axes}
        follower.step(
            frame.depth, boxes=frame.detected, colour=frame.colour, time=frame.time, **pose
        )
        boxes.append(follower.box)
    return boxes


def bytetrack(recording: Recording, clip: Clip) -> list:
    """ByteTrack with its defaults, from `pip install trackers`. It sees only the boxes."""
    from supervision import Detections
    from trackers import ByteTrackTracker

    tracker = ByteTrackTracker(frame_rate=1 / (clip.frames[1].time - clip.frames[0].time))
    target, boxes = None, []
    for frame in clip.frames:
        given = Detections(frame.detected[:, :4], confidence=frame.detected[:, 4])
        tracked = tracker.update(given)
        tracked = tracked[tracked.tracker_id >= 0]
        # It names a track only when that is confirmed, so it is shown the person until then.
        if target is None and len(tracked):
            fits = iou(frame.people[clip.person], tracked.xyxy)
            target = tracked.tracker_id[fits.argmax()] if fits.max() > 0.5 else None
        boxes.append(next(iter(tracked.xyxy[tracked.tracker_id == target]), None))
    return boxes


@dataclass
class _Track:
    state: np.ndarray  # (2, 2): the place (m) and the velocity (m/s), north and east
    covariance: np.ndarray  # (2, 2), of those two along each axis
    look: np.ndarray
    unseen: float = 0.0  # s


def textbook(recording: Recording, clip: Clip) -> list:
    """A constant-velocity Kalman filter on the ground for everyone, and the Hungarian method.

    The cost adds the Bhattacharyya distance between Lab histograms of the upper and the lower body.
    Those learn only while a box overlaps no other.
    """
    tracks, target, boxes, before = [], None, [], clip.frames[0].time
    for frame in clip.frames:
        found, seconds, before = frame.detected[:, :4], frame.time - before, frame.time
        places = [_place(recording, frame, box) for box in found]
        looks = [_histograms(recording.camera, frame, box) for box in found]
        costs = np.empty((len(tracks), len(found)))
        for i, track in enumerate(tracks):
            _predict(track, seconds)
            for j, (place, variance) in enumerate(places):
                total = track.covariance[0, 0] + variance
                misfit = np.square(place - track.state[0]).sum() / total
                unlike = np.sqrt(max(1 - np.sqrt(track.look * looks[j]).sum(), 0))
                costs[i, j] = misfit / 2 + math.log(total) + 10 * unlike
        pairs = zip(*linear_sum_assignment(costs.clip(max=10)), strict=True)
        owners = {j: tracks[i] for i, j in pairs if costs[i, j] < 10}
        for j, (place, variance) in enumerate(places):
            if j not in owners:
                owners[j] = _Track(np.array([place, (0, 0)]), np.diag([variance, 1.5]), looks[j])
                tracks.append(owners[j])
                continue
            _correct(owners[j], place, variance)
            if (iou(found[j], found) > 0).sum() == 1:
                owners[j].look = 0.8 * owners[j].look + 0.2 * looks[j]
        target = target or owners[iou(frame.people[clip.person], found).argmax()]
        tracks = [track for track in tracks if track.unseen < 3 or track is target]
        boxes.append(next((found[j] for j, track in owners.items() if track is target), None))
    return boxes


def _predict(track: _Track, seconds: float) -> None:
    step = np.array([[1, seconds], [0, 1]])
    noise = np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
    track.state, track.covariance = step @ track.state, step @ track.covariance @ step.T + noise
    track.unseen += seconds


def _correct(track: _Track, place: np.ndarray, variance: float) -> None:
    gain = track.covariance[:, 0] / (track.covariance[0, 0] + variance)
    track.state = track.state + np.outer(gain, place - track.state[0])
    track.covariance = track.covariance - np.outer(gain, track.covariance[0])
    track.unseen = 0.0


def _part(image: np.ndarray, box: np.ndarray, top: float, bottom: float) -> np.ndarray:
    """The middle half of a box, between two shares of its height."""
    start = box[:2] + (box[2:] - box[:2]) * (0.25, top)
    end = box[:2] + (box[2:] - box[:2]) * (0.75, bottom)
    column, row = start.clip(0, np.array(image.shape[1::-1]) - 1).astype(int)
    return image[row : max(int(end[1]), row + 1), column : max(int(end[0]), column + 1)]


def _place(recording: Recording, frame: Frame, box: np.ndarray) -> tuple[np.ndarray, float]:
    """m, world, and its variance. It is by the torso's depth, or else by the box's height."""
    camera, torso = recording.camera, _part(frame.depth, box, 0.2, 0.5)
    by_size = camera.focal * 1.72 / (box[3] - box[1])
    torso = torso[(torso > 0) & (torso < 1.5 * by_size)]
    depth, error = (np.median(torso), 0.01) if len(torso) else (by_size, 0.05)
    if recording.depth_range and len(torso):
        error = max(error, STEREO_ERROR * depth / 2)
    ray = [1, *((box[:2] + box[2:] - (camera.width, camera.height)) / 2 / camera.focal)]
    return (frame.eye + depth * frame.axes @ ray)[:2], 0.2**2 + (error * depth) ** 2


def _histograms(camera: Camera, frame: Frame, box: np.ndarray) -> np.ndarray:
    box, counts = box * len(frame.colour) / camera.height, []
    for top, bottom in (0.15, 0.5), (0.5, 0.9):
        lab = cv2.cvtColor(_part(frame.colour, box, top, bottom), cv2.COLOR_RGB2LAB)
        own = cv2.calcHist([lab], [0, 1, 2], None, [8, 8, 8], [0, 256, 72, 200, 72, 200])
        counts.append(own.ravel() / max(own.sum(), 1) / 2)
    return np.concatenate(counts)
