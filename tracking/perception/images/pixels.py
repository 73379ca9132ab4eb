"""The terms of a pixel observation: frames made small and grey, and the box."""

import numba
import numpy as np

from tracking.perception.observation import LIMIT
from tracking.perception.settings import PerceptionConfig
from unreal_blocks.camera import Camera
from unreal_blocks.kernels import batch_kernel
from unreal_blocks.kernels.vectors import vector
from unreal_blocks.world import MAX_DEPTH, DroneState, Frames

WHITE = 254  # Under NumPy 2, TF-Agents builds no network for a spec of bytes that reach 255.
GOAL_FAR, GOAL_HIGH = 20.0, 2.0  # m: what reads as 1

Cells = tuple[np.ndarray, np.ndarray]  # (columns, 2) and (rows, 2): where each starts and ends


def _magnification(given: Camera, trained: Camera) -> np.ndarray:
    """(2,) pixels of `given` across and down, from the middle of `trained`'s view to its edge."""
    return np.array([trained.width, trained.height]) / 2 * given.focal / trained.focal


def cells(given: Camera, trained: Camera, across: np.ndarray, down: np.ndarray) -> Cells:
    """Between these edges, from -1 to 1 over `trained`'s view, in `given`'s pixels.

    Where `given` sees less, its last pixels repeat.
    """

    def spans(edges: np.ndarray, size: int, scale: float) -> np.ndarray:
        edges = np.floor(size / 2 + scale * edges + 0.5).astype(np.int64)
        starts = edges[:-1].clip(0, size - 1)
        return np.column_stack([starts, edges[1:].clip(starts + 1, size)])

    wide, tall = _magnification(given, trained)
    return spans(across, given.width, wide), spans(down, given.height, tall)


def _square(given: Camera, config: PerceptionConfig) -> Cells:
    edges = np.linspace(-1, 1, config.pixels.size + 1)
    return cells(given, config.camera, edges, edges)


def nearest(frames: Frames, grid: Cells) -> tuple[np.ndarray, np.ndarray]:
    """(B, rows, columns) each: a cell's least depth (m), and 1 if it shows any person."""
    depth = np.empty((len(frames.depth), len(grid[1]), len(grid[0])), np.float32)
    people = np.empty(depth.shape, np.uint8)
    _shrink(frames.depth, frames.people, *grid, depth, people)
    return depth, people


def as_bytes(metres: np.ndarray, config: PerceptionConfig) -> np.ndarray:
    """From WHITE at the lens to 0 at the depth's range."""
    grey = WHITE + 0.5 - metres * (WHITE / config.pixels.depth_range)
    return np.maximum(grey, 0).astype(np.uint8)


def depth_and_people(frames: Frames, config: PerceptionConfig) -> tuple[np.ndarray, np.ndarray]:
    """(B, size, size) uint8 each. Taking the nearest pixel keeps thin things from blurring away."""
    depth, people = nearest(frames, _square(frames.camera, config))
    return as_bytes(depth, config), people


def grey(frames: Frames, config: PerceptionConfig) -> np.ndarray:
    """(B, size, size) uint8: each cell's mean brightness."""
    assert frames.colour is not None
    batch, height, width, _ = frames.colour.shape
    image = np.empty((batch, config.pixels.size, config.pixels.size), np.uint8)
    _average(frames.colour, *_square(Camera(width, height, frames.camera.fov), config), image)
    return image


def goal_features(drone: DroneState, goals: np.ndarray) -> np.ndarray:
    """(B, 4) float32: direction (forward, right), distance and rise."""
    north, east, down = (goals - drone.position).T
    bearing = np.arctan2(east, north) - drone.yaw
    features = np.cos(bearing), np.sin(bearing), np.hypot(north, east) / GOAL_FAR, -down / GOAL_HIGH
    return np.column_stack(features).clip(-LIMIT, LIMIT).astype(np.float32)


def corners(boxes: np.ndarray, given: Camera, trained: Camera) -> np.ndarray:
    """(B, 4) float32 from -1 to 1 across `trained`'s view; all 0 for an empty box."""
    from_middle = boxes - np.tile((given.width / 2, given.height / 2), 2)
    scaled = (from_middle / np.tile(_magnification(given, trained), 2)).clip(-1, 1)
    return (scaled * boxes.any(axis=1, keepdims=True)).astype(np.float32)


@batch_kernel
def _shrink(
    depth: np.ndarray,
    mask: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    least: np.ndarray,
    people: np.ndarray,
) -> None:
    far = np.float32(MAX_DEPTH)
    for i in numba.prange(len(depth)):
        near, marked = np.empty(depth.shape[2], np.float32), np.empty(depth.shape[2], np.bool_)
        for row in range(len(rows)):
            near[:], marked[:] = far, False
            for y in range(rows[row, 0], rows[row, 1]):
                line, marks = depth[i, y], mask[i, y]
                for x in range(len(line)):
                    near[x] = line[x] if 0 < line[x] < near[x] else near[x]
                    marked[x] |= marks[x]
            for column in range(len(columns)):
                metres, person = far, False
                for x in range(columns[column, 0], columns[column, 1]):
                    metres, person = min(metres, near[x]), person | marked[x]
                least[i, row, column], people[i, row, column] = metres, person


@batch_kernel
def _average(colour: np.ndarray, columns: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for i in numba.prange(len(colour)):
        for row in range(len(rows)):
            for column in range(len(columns)):
                total, count = 0.0, 0
                for y in range(rows[row, 0], rows[row, 1]):
                    for x in range(columns[column, 0], columns[column, 1]):
                        red, green, blue = vector(colour[i, y, x])
                        total, count = total + 0.299 * red + 0.587 * green + 0.114 * blue, count + 1
                out[i, row, column] = min(total / count + 0.5, WHITE)
