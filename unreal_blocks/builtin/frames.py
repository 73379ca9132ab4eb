"""The images of a whole batch."""

import numba
import numpy as np

from unreal_blocks.builtin.render import COLUMN, GROUP, OWNER, ROW, render_view
from unreal_blocks.builtin.shade import shade_pixels, shade_view
from unreal_blocks.builtin.solids import PARTS
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.claims import claim, no_claims
from unreal_blocks.kernels.rays import View, view_of


@kernel
def _first_person(view: View, shown: np.ndarray, box: np.ndarray) -> int:
    """Fill `box` around the first person's pixels, and count them."""
    pixels, left, top, right, bottom = 0, view.width, view.height, 0, 0
    for at in range(len(shown)):
        if shown[at, OWNER] < PARTS:
            pixels, row, column = pixels + 1, shown[at, ROW], shown[at, COLUMN]
            left, top = min(left, column), min(top, row)
            right, bottom = max(right, column + 1), max(bottom, row + 1)
    box[0], box[1], box[2], box[3] = (left, top, right, bottom) if pixels else (0, 0, 0, 0)
    return pixels


@kernel
def _blacken(image: np.ndarray) -> None:
    values = image.reshape(-1)
    for index in range(len(values)):
        values[index] = 0


@batch_kernel
def render(
    position: np.ndarray,  # (B, 3) m, world: the camera's
    rotation: np.ndarray,  # (B, 3, 3), camera to world
    focal: float,  # pixels
    bodies: np.ndarray,  # (B, N) BODY
    body_counts: np.ndarray,  # (B,)
    paints: np.ndarray,  # (B, N, paints, 3)
    dressed: np.ndarray,  # (B,) bool: the members whose people get colour
    depth: np.ndarray,  # out: (B, H, W) float32, m
    people: np.ndarray,  # out: (B, H, W) bool
    image: np.ndarray,  # out: (B, H, W, 3) uint8 RGB, black but for those; empty if there are none
    pixels: np.ndarray,  # out: (B,) that show the first person
    box: np.ndarray,  # out: (B, 4) around them
) -> None:
    claims = no_claims(len(depth))
    for start in numba.prange(len(depth)):
        i = claim(claims, start)
        while i >= 0:
            view = view_of(position[i], rotation[i], focal, depth[i])
            present = bodies[i, : body_counts[i]]
            shown = render_view(view, present, depth[i], people[i])
            pixels[i] = _first_person(view, shown, box[i])
            _blacken(image[i])
            for at in range(0, len(shown) * dressed[i], GROUP**2):
                group = shown[at : at + GROUP**2]
                shade_pixels(view, present, paints[i], depth[i], group, image[i])
            i = claim(claims, i)


@batch_kernel
def shade(
    position: np.ndarray,  # These six are as in `render`.
    rotation: np.ndarray,
    focal: float,
    bodies: np.ndarray,
    body_counts: np.ndarray,
    paints: np.ndarray,
    image: np.ndarray,  # out: (B, H, W, 3) uint8 RGB
) -> None:
    for i in numba.prange(len(image)):
        view = view_of(position[i], rotation[i], focal, image[i])
        shade_view(view, bodies[i, : body_counts[i]], paints[i], image[i])
