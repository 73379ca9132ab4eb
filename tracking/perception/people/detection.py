"""Finding people: the mask's pixels, placed by depth and grouped by where they stand."""

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray
from unreal_blocks.kernels.vectors import along
from unreal_blocks.world import MAX_DEPTH

MAX_PEOPLE = 64  # in one frame
PERSON_REACH = 0.7  # m: a pixel farther than this from a person's middle is someone else's
SKIN_DEPTH = 0.1  # m from the surface that we see to the middle of the body

DETECTION = np.dtype(
    [
        ("x", float),  # m, world
        ("y", float),
        ("pixels", np.int64),
        ("box", np.int64, 4),  # pixel edges: left, top, right, bottom
    ]
)


MARK = np.dtype(  # one pixel of a person
    [("row", np.int32), ("column", np.int32), ("person", np.int32), ("height", np.float32)]
)


@kernel
def find_people(view: View, depth: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A DETECTION for each person in one frame, and a MARK for each of their pixels."""
    detections, count, pixels = np.empty(MAX_PEOPLE, DETECTION), 0, marked_pixels(mask)
    marks, marked, row = np.empty(len(pixels), MARK), 0, 0
    for pixel in pixels:
        while pixel >= (row + 1) * view.width:
            row += 1
        column = pixel - row * view.width
        if not 0 < depth[row, column] < MAX_DEPTH:
            continue
        x, y, z = along(
            view.position, pixel_ray(view, row, column), depth[row, column] + SKIN_DEPTH
        )

        nearest, least = count, PERSON_REACH**2
        for index in range(count):
            gap = (detections[index].x - x) ** 2 + (detections[index].y - y) ** 2
            if gap < least:
                nearest, least = index, gap
        if nearest == MAX_PEOPLE:
            continue
        person, box = detections[nearest], detections[nearest].box
        if nearest == count:
            count += 1
            person.x, person.y, person.pixels = x, y, 0
            box[0], box[1], box[2] = column, row, column + 1
        person.pixels += 1
        person.x += (x - person.x) * (1 / person.pixels)
        person.y += (y - person.y) * (1 / person.pixels)
        box[0], box[2], box[3] = min(box[0], column), max(box[2], column + 1), row + 1
        mark, marked = marks[marked], marked + 1
        mark.row, mark.column, mark.person, mark.height = row, column, nearest, -z
    return detections[:count], marks[:marked]
