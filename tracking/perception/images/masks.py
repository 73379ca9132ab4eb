"""A people mask from a detector's boxes, for a policy that looks at one."""

import numpy as np

BODY_DEPTH = 0.4  # m: a box's pixels farther than this from its middle's depth are background


def people_in_boxes(boxes: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """(B, H, W) bool: in each of `boxes` (B, N, 4), the pixels at about the depth of its middle."""
    mask, edges = np.zeros(depth.shape, bool), boxes.clip(0).round().astype(int)
    for member, index in np.argwhere(edges.any(axis=2)):
        left, top, right, bottom = edges[member, index]
        inside = depth[member, top:bottom, left:right]
        height, width = inside.shape
        chest = inside[height // 5 : height // 2 + 1, width // 3 : width - width // 3]
        if (known := chest[chest > 0]).size:
            near = np.sort(known)[len(known) // 4]
            mask[member, top:bottom, left:right] |= abs(inside - near) < BODY_DEPTH
    return mask
