"""Compare the vehicle `px4` with recorded flights of a real PX4.

    python benchmarks/real_flights.py FOLDER

FOLDER holds a CSV file for each flight, with the columns t (s); command_north, command_east, north
and east (m/s); roll and pitch (degrees, or nan); and live, which is 1 while the command applied.

The model starts from the drone's state at every sample, and flies its commands for 3 s. The lean is
compared where the drone cruises. The files give no heading, so it is the angle from the vertical.
"""

import argparse
import math
from pathlib import Path

import numpy as np

import tracking
from unreal_blocks.kernels import kernel
from unreal_blocks.vehicle import MAX_SUBSTEP, MOTION, Vehicle, lean, respond

WINDOW = 3.0  # s
SMOOTHING = 0.25  # s before a start, over which the drone's acceleration is measured
CRUISE, STEADY = 4.0, 0.5  # m/s at least, and m/s^2 at most


@kernel
def replay(
    drones: np.ndarray, vehicle: Vehicle, commands: np.ndarray, seconds: float
) -> np.ndarray:
    """(N, 4): the velocity (m/s, world), roll and pitch (rad) after each of N commands."""
    drone, flown = drones[0], np.empty((len(commands), 4))
    substeps = math.ceil(seconds / MAX_SUBSTEP - 1e-6)
    for index, (north, east) in enumerate(commands):
        for _ in range(substeps):
            respond(drone, vehicle, (north, east, 0.0), 0.0, seconds / substeps)
        flown[index, :2] = drone.velocity[:2]
        flown[index, 2], flown[index, 3] = lean(vehicle, drone)
    return flown


def tilt(roll: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Degrees from the vertical, from radians."""
    return np.degrees(np.arccos(np.cos(roll) * np.cos(pitch)))


def rms(errors: np.ndarray) -> float:
    return math.sqrt(np.mean(np.square(errors)))


def compare(file: Path, vehicle: Vehicle) -> list[str]:
    """The cells of one flight's row."""
    rows = np.genfromtxt(file, delimiter=",", names=True)
    seconds = float(np.median(np.diff(rows["t"])))
    window, before = round(WINDOW / seconds), round(SMOOTHING / seconds)
    commands = np.stack([rows["command_north"], rows["command_east"]], axis=1)
    velocity = np.stack([rows["north"], rows["east"]], axis=1)
    acceleration = (velocity - np.roll(velocity, before, axis=0)) / (before * seconds)
    speed = np.linalg.norm(velocity, axis=1)
    cruising = (speed >= CRUISE) & (np.linalg.norm(acceleration, axis=1) <= STEADY)
    # Where the roll was not recorded, the drone is taken to fly nose first.
    real_tilt = tilt(np.radians(np.nan_to_num(rows["roll"])), np.radians(rows["pitch"]))

    slips, leans = [], []
    for start in range(before, len(rows) - window):
        if not rows["live"][start - before : start + window].all():
            continue
        drones = np.zeros(1, MOTION)
        drones["velocity"][0, :2], drones["thrust"] = velocity[start], acceleration[start]
        flown = replay(drones, vehicle, commands[start : start + window], seconds)
        after = slice(start + 1, start + window + 1)
        slips.append(rms(np.linalg.norm(flown[:, :2] - velocity[after], axis=1)))
        leans.extend((tilt(flown[:, 2], flown[:, 3]) - real_tilt[after])[cruising[after]])
    if not slips:
        return [file.stem, f"{speed.max():.1f}", "", "", "", ""]
    cells = [file.stem, f"{speed.max():.1f}", f"{rms(np.array(slips)):.2f}", f"{max(slips):.2f}"]
    if not leans:
        return [*cells, "", ""]
    return [*cells, f"{rms(np.array(leans)):.1f}", f"{np.mean(leans):+.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--vehicle", default="px4", help="a preset")
    options = parser.parse_args()
    if not (files := sorted(options.folder.glob("*.csv"))):
        parser.error(f"{options.folder} holds no CSV files. Give a folder of flights.")
    model = tracking.configure({"vehicle": options.vehicle}).vehicle.model
    print("| Flight | Top speed (m/s) | Velocity: RMS (m/s) | Worst 3 s | Lean: RMS (°) | Mean |")
    for file in files:
        print(f"| {' | '.join(compare(file, model))} |")
