"""Does every start show the target, to the field rules' camera and to the narrow one?

    python benchmarks/starts.py [--scenes 5000] [--level hills ...]

It renders the first frame of test scenes. Sizes are in pixels of the benchmark's classic camera,
so they are solid angles, and 4 of them count as visible.
"""

import argparse

import numpy as np

from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scenes

LEVELS = "hills", "terraces", "woods", "market", "jog", "hide", "park", "indoor", "team"
CAMERAS = {
    "field": Camera(112, 64, 90, -10, 0.2, bolted=True),
    "narrow": Camera(112, 80, 69, -10, 0.2, bolted=True),
}
BATCH = 250


def sizes(scenes, camera):
    world, members = BuiltinWorld(len(scenes), camera, 0.25), range(len(scenes))
    world.reset(members, scenes, members)
    return world.sense()[1].target_pixels * (Camera().focal / camera.focal) ** 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=5000, help="for each level")
    parser.add_argument("--level", nargs="+", default=LEVELS)
    arguments = parser.parse_args()
    print(f"{'level':10}{'camera':8}{'not visible':>12}{'least':>8}{'median':>8}")
    for level in arguments.level:
        found = {name: [] for name in CAMERAS}
        for seed, first in enumerate(range(0, arguments.scenes, BATCH)):
            scenes = draw_scenes([level], min(BATCH, arguments.scenes - first), "test", seed)
            for name, camera in CAMERAS.items():
                found[name].extend(sizes(scenes, camera))
        for name, pixels in found.items():
            hidden = sum(it < 4 for it in pixels)
            print(f"{level:10}{name:8}{hidden:12}{min(pixels):8.1f}{np.median(pixels):8.1f}")


if __name__ == "__main__":
    main()
