"""Fly a policy directly and through the stand-in server, in one run, and compare."""

import argparse
import subprocess
import sys
import time

import tracking

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("policy")
parser.add_argument("--settings", help="a settings.json for the server; default: AirSim's stock")
options = parser.parse_args()

serve = [sys.executable, "-m", "tracking", "airsim", "serve", "--port", "0"]
serve += ["--settings", options.settings] if options.settings else []
tracking.evaluate(options.policy, episodes=1, steps=1, progress=False)  # Load the libraries.
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        for airsim in None, server.stdout.readline().split()[-1]:
            began = time.perf_counter()
            result = tracking.evaluate(
                options.policy, level="clutter", episodes=20, airsim=airsim, progress=False
            )
            rate = sum(map(len, result.flights)) / (time.perf_counter() - began)
            print(
                "{backend:16} success {success:.2f}, reward {reward_percent:.1f}%,".format(
                    **result.summary
                ),
                f"{rate:,.0f} steps/s with checks and staging",
            )
    finally:
        server.terminate()
