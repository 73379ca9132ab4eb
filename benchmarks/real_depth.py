"""Print docs/results.md's table of our stereo depth beside a real camera's, from your own frames.

    python benchmarks/real_depth.py RECORDING.npz [...] [--picture FILE.png]

A recording is from a camera that stands still. It has `depth` (N, H, W) in millimetres, with 0 for
no return, and `focal` in pixels. Its frames are sampled down to the field camera's pixels. Their
median stands in for the truth, and the field rules' errors are put on that.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tracking
from unreal_blocks.sensors.noise import stereo_camera
from unreal_blocks.sensors.stereo import JUMP, measure

FIELD = tracking.configure("field")
RANGES = (1, 3), (3, 5), (5, 8)  # m
MOVED = 0.5  # m from the median, beyond which a reading is of a passer-by


def sampled(file: Path) -> np.ndarray:
    """(N, H, W) m, without rows of padding, at the field camera's focal length."""
    with np.load(file) as recording:
        depth, stride = recording["depth"], recording["focal"] / FIELD.camera.focal
    depth = depth[:, depth.any(axis=(0, 2))]
    rows, columns = (np.arange(0, size, stride).astype(int) for size in depth.shape[1:])
    return np.ascontiguousarray(depth[:, rows][:, :, columns] / 1000, np.float32)


def median_of(depth: np.ndarray) -> np.ndarray:
    """(H, W) m, of each pixel's returns. It is 0 where most frames have none."""
    median = np.ma.median(np.ma.masked_equal(depth, 0), axis=0).filled(0)
    return np.where((depth > 0).mean(axis=0) >= 0.5, median, 0).astype(np.float32)


def simulated(true: np.ndarray, frames: int) -> np.ndarray:
    depth = np.repeat(true[None], frames, axis=0)
    luck = np.random.default_rng(0).random(frames)
    measure(depth, stereo_camera(FIELD.sensor, true.shape[1]), luck)
    return depth


def at_jumps(true: np.ndarray) -> np.ndarray:
    marked = np.zeros(true.shape, bool)
    for marks, image in (marked, true), (marked.T, true.T):
        jumps = (abs(image[1:] - image[:-1]) > JUMP) & (image[1:] > 0) & (image[:-1] > 0)
        marks[1:] |= jumps
        marks[:-1] |= jumps
    return marked


def figures(depth: np.ndarray, true: np.ndarray) -> dict[str, str]:
    """Of the pixels that have a return in most real frames."""
    hole, edge = (depth == 0) & (true > 0), at_jumps(true)
    smooth, error = (true > 0) & ~edge, depth - true
    steady = (depth > 0) & smooth & (abs(error) < MOVED)
    found = {}
    for near, far in RANGES:
        squares = error[steady & (true >= near) & (true < far)] ** 2
        found[f"RMS error at {near}-{far} m"] = f"{100 * np.sqrt(squares.mean()):.1f} cm"
    # Signs, so that a few passers-by do not decide it.
    pairs, signs = steady[..., 1:] & steady[..., :-1], np.sign(error)
    shared = np.corrcoef(signs[..., 1:][pairs], signs[..., :-1][pairs])[0, 1]
    return found | {
        "Correlation of the error's sign between neighbouring pixels": f"{shared:.2f}",
        "No return, away from jumps": f"{hole[:, smooth].mean():.0%}",
        "No return, at a jump": f"{hole[:, edge].mean():.0%}",
        "Holes that are still there in the next frame": f"{hole[1:][hole[:-1]].mean():.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--picture", type=Path, help="draw two frames of each, real and ours")
    arguments = parser.parse_args()
    figure = Figure((14, 2.9 * len(arguments.recordings)), layout="constrained")
    rows = figure.subplots(len(arguments.recordings), 4, squeeze=False)
    for file, panels in zip(arguments.recordings, rows, strict=True):
        real = sampled(file)
        true = median_of(real)
        ours = simulated(true, len(real))
        print(
            f"\n{file.stem}: {len(real)} frames. {(true == 0).mean():.0%} mostly has no return.\n"
        )
        print("| | Real | Ours |\n|---|---|---|")
        our_figures = figures(ours, true)
        for name, value in figures(real, true).items():
            print(f"| {name} | {value} | {our_figures[name]} |")
        titles = "real", "real, next frame", "ours", "ours, next frame"
        for panel, title, frame in zip(panels, titles, [*real[:2], *ours[:2]], strict=True):
            panel.imshow(np.ma.masked_equal(frame, 0), vmin=0, vmax=10, cmap="turbo")
            panel.set(title=f"{file.stem}: {title}", xticks=[], yticks=[], facecolor="black")
    if arguments.picture:
        figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
