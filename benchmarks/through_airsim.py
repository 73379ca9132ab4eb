"""Fly a policy directly and through the stand-in server, in one run, and compare."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tracking
from tracking.rules import Rules
from unreal_blocks.airsim.settings import settings_json
from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import save_scene


@contextlib.contextmanager
def stand_in(*options):
    serve = [sys.executable, "-m", "tracking", "airsim", "serve", "--port", "0", *options]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def fly(title, policy, **options):
    began = time.perf_counter()
    result = tracking.evaluate(policy, progress=False, **options)
    rate = sum(map(len, result.flights)) / (time.perf_counter() - began)
    scores = "{episodes:2} episodes, success {success:.2f}, reward {reward_percent:.1f}%"
    scores = f"{scores.format(**result.summary)} ({Rules.of_summary(result.summary)})"
    print(f"{title:40} {scores}, {rate:,.0f} steps/s", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("policy", nargs="?", default="pretrained")
policy = parser.parse_args().policy

tracking.evaluate(policy, episodes=1, steps=1, progress=False)  # Load the libraries.
fly("clutter, built in", policy, level="clutter", episodes=3)
with tempfile.TemporaryDirectory() as folder:
    ours, level = Path(folder, "settings.json"), Path(folder, "level.toml")
    ours.write_text(settings_json(Camera()))
    save_scene(draw_scene("blocks"), level)
    for name, settings in ("stock", ()), ("our", ("--settings", ours)):
        with stand_in(*settings) as address:
            fly(f"clutter, {name} settings", policy, level="clutter", episodes=3, airsim=address)
        for dialect, option in ("AirSim", ()), ("Cosys", ("--cosys",)):
            with stand_in("--scene", level, *settings, *option) as address:
                fly(
                    f"--target, {name} settings, {dialect}",
                    policy,
                    airsim=address,
                    target="Person",
                    episodes=1,
                )
