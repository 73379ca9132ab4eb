"""Compiling the usual kernels beforehand. `make install` runs this module."""

import tempfile
from pathlib import Path

import tracking
from unreal_blocks.kernels import FEW_WORLDS

MANY_WORLDS = FEW_WORLDS + 1  # From here on, a batch takes kernels that run on all cores.
BRIEF_TRAINING = {
    "scenes": {"training": MANY_WORLDS, "validation": MANY_WORLDS},
    "follow": {"steps": 10},
    "training": {"epochs": 1, "epoch_steps": 1024, "batch_size": 32},
}


def precompile() -> None:
    """Briefly use `Follower`, evaluation and training, so that their kernels are on disk."""
    with tempfile.TemporaryDirectory() as folder:
        tracking.Follower("pretrained")
        for episodes in 1, MANY_WORLDS:
            out = Path(folder) / f"evaluation-{episodes}"
            tracking.evaluate("pretrained", out=out, episodes=episodes, steps=10, progress=False)
        tracking.train(BRIEF_TRAINING, out=Path(folder) / "run", progress=False)


if __name__ == "__main__":
    precompile()
