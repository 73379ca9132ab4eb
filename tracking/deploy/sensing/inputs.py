"""What cameras, detectors and autopilots give, converted to what perception takes."""

import math
from typing import Any

import numpy as np

from tracking.perception.people.finding.detection import MAX_PEOPLE
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import kernel
from unreal_blocks.world import MAX_DEPTH

MAX_SIDE = 8192  # pixels
MAX_PLACE = 1e8  # m: more than any map projection gives
MAX_TIME = 1e11  # s: the year 5000 on a Unix clock
MAX_BOXES = 10_000
LEAST_SCORE = 0.25  # of a box, as is usual for YOLO
MASK_SCORE = 0.5  # from which a pixel is a person's
OVERHANG = 0.25  # share of the picture by which a box may reach beyond it
CROWDED = 0.8  # share of the picture that people cannot cover
_DEPTHS = np.float32(0), np.float32(MAX_DEPTH)


class BadInput(Exception):
    """Input that cannot be converted. `cause` is the same words each time; `figures` may change."""

    def __init__(self, cause: str, figures: str = "") -> None:
        super().__init__(f"{cause} {figures}".strip())
        self.cause, self.figures = cause, figures


def _array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(math.nan if value is None else value)
    except Exception:  # The user's own object runs its own code here.
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise BadInput(f"{name} must be numbers, in rows of one length.")
    return array


def numbers(name: str, value: Any, *shape: int, most: float = 1e6) -> np.ndarray:
    """A fresh array of this shape, in which nothing is farther from 0 than `most`."""
    try:
        array = _array(name, value).astype(float, order="C")  # Another order would compile anew.
    except BadInput:
        array = np.array(math.nan)
    if array.shape != shape or not all(abs(it) <= most for it in array.ravel().tolist()):
        wanted = f"{' x '.join(map(str, shape))} finite numbers" if shape else "a finite number"
        raise BadInput(f"{name} must be {wanted}, from -{most:g} to {most:g}.")
    return array


def seconds_of(name: str, value: Any) -> float:
    try:
        return float(numbers(name, value, most=MAX_TIME))
    except BadInput:
        raise BadInput(f"{name} must be a finite number. Give seconds.") from None


def attitude_of(given: Any) -> tuple[float, float, float]:
    """Roll, pitch and yaw in radians, from those or from a quaternion (w, x, y, z)."""
    attitude = _array("attitude", given)
    if attitude.shape == (4,):
        w, x, y, z = numbers("attitude", attitude, 4).tolist()
        if abs(math.hypot(w, x, y, z) - 1) > 0.01:
            raise BadInput("attitude is no unit quaternion. Give w, x, y and z.")
        roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
        pitch = math.asin(min(max(2 * (w * y - x * z), -1.0), 1.0))
        yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    else:
        roll, pitch, yaw = numbers("attitude", attitude, 3).tolist()
    if max(abs(roll), abs(pitch)) > math.pi / 2:
        raise BadInput(
            "attitude is upside down. Give roll, pitch and yaw in radians, or a quaternion with "
            "w first, from forward, right and down to north, east and down."
        )
    return roll, pitch, yaw


def rotation_of(given: Any) -> np.ndarray:
    axes = numbers("camera_rotation", given, 3, 3)
    if abs(axes.T @ axes - np.eye(3)).max() > 0.05:
        raise BadInput("camera_rotation is no rotation matrix.")
    return axes


def first_box_of(given: Any) -> np.ndarray:
    """(4,) whole pixel edges, from a detector's row."""
    try:
        box = numbers("box", _array("box", given).ravel()[:4], 4)
    except BadInput:
        box = np.zeros(4)
    if (box[:2] >= box[2:]).any():
        raise InputError(f"A box is (left, top, right, bottom) in pixels, not {given}.")
    return np.append(np.floor(box[:2]), np.ceil(box[2:])).astype(np.int64)


def _plain(array: np.ndarray, dtype: Any) -> np.ndarray:
    """As kernels take it. It is copied only if it must be."""
    return np.require(array, dtype, ["C", "A", "W"])


@kernel
def _cleaned(depth: np.ndarray, scale: Any) -> np.ndarray:
    given, clean, (zero, sky) = depth.reshape(-1), np.empty(depth.size, np.float32), _DEPTHS
    for pixel in range(len(given)):
        metres = given[pixel] * scale
        clean[pixel] = min(metres, sky) if metres > zero else zero
    return clean.reshape(depth.shape)


def depth_of(given: Any) -> np.ndarray:
    """(H, W) float32 m. NaN is no return, infinity is the sky, and uint16 is millimetres."""
    depth = _array("depth", given)
    if depth.ndim != 2 or not 8 <= min(depth.shape) <= max(depth.shape) <= MAX_SIDE:
        raise BadInput(
            f"depth must be (H, W), from 8 to {MAX_SIDE} each way.", f"It is {depth.shape}."
        )
    if depth.dtype == np.uint16:
        return _cleaned(_plain(depth, np.uint16), np.float32(0.001))
    return _cleaned(_plain(depth, np.float32), np.float32(1))


def colour_of(given: Any) -> np.ndarray:
    image = _array("colour", given)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise BadInput("colour must be (H, W, 3) uint8 RGB.", f"It is {image.shape} {image.dtype}.")
    return _plain(image, np.uint8)


def mask_of(given: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray | None]:
    """The (H, W) bool mask, and each pixel's instance as uint8 if the detector told them apart."""
    if given is None:
        raise BadInput("people and boxes are both missing. With nobody in view, give boxes=[].")
    people = _array("people", given)
    if people.shape[-2:] != shape or people.ndim > 3:
        raise BadInput(
            "people must be (H, W) or (N, H, W), of the depth's size.",
            f"Now depth is {shape} and people {people.shape}.",
        )
    sample = people[..., ::4, ::4]
    if people.dtype.kind == "f" and not 0 <= sample.min(initial=0) <= sample.max(initial=0) <= 1:
        if not np.array_equal(sample, sample.round()):
            raise BadInput("people must hold scores from 0 to 1, or whole numbers of instances.")
        people = people.astype(np.int64)
    mask = (
        people if people.dtype == bool else people > (MASK_SCORE if people.dtype.kind == "f" else 0)
    )
    instances = None
    if people.ndim == 3:
        instances = np.zeros(shape, np.uint8)
        for number, layer in enumerate(mask[:MAX_PEOPLE], start=1):
            np.copyto(instances, number, where=layer)
        mask = instances > 0
    elif people.dtype.kind in "iu":
        names, numbers = np.unique(people[mask], return_inverse=True)
        if 1 < len(names) <= MAX_PEOPLE and names[-1] != 255:  # That is a mask with soft edges.
            instances = np.zeros(shape, np.uint8)
            instances[mask] = numbers + 1
    if mask[::4, ::4].mean() > CROWDED:
        raise BadInput("people marks nearly the whole picture. Give 0 where there is nobody.")
    return _plain(mask, bool), instances


def boxes_of(given: Any, shape: tuple[int, ...], person_class: int) -> np.ndarray:
    """(N + 1, 4) pixels: those of people with a fair score, and an empty one."""
    boxes = np.atleast_2d(_array("boxes", given).astype(float))
    boxes = boxes if boxes.size else np.empty((0, 4))
    if boxes.ndim != 2 or not 4 <= boxes.shape[1] <= 6 or not np.isfinite(boxes).all():
        raise BadInput(
            "boxes must be rows of finite numbers: left, top, right, bottom, and optionally a "
            "score and a class."
        )
    if not ((boxes[:, 4:5] >= 0) & (boxes[:, 4:5] <= 1)).all():
        raise BadInput("the fifth number of a box must be its score, from 0 to 1.")
    wanted = (boxes[:, 4:5] >= LEAST_SCORE).all(1) & (boxes[:, 5:] == person_class).all(1)
    boxes, size = boxes[wanted, :4], np.array(shape[::-1])
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise BadInput("a box ends before it begins. Give its right and bottom, not its size.")
    if len(boxes) > MAX_BOXES:
        raise BadInput(f"boxes holds over {MAX_BOXES:,} people. Give them after suppression.")
    if boxes.any() and boxes.max() <= 1.1:
        raise BadInput("boxes are shares of the picture. Give them in the depth image's pixels.")
    if (boxes[:, 2:] > size * (1 + OVERHANG)).any():
        raise BadInput("a box lies outside the depth image. Give it in that image's pixels.")
    return np.vstack([boxes, np.zeros(4)])
