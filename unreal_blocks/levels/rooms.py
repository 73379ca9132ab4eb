"""The levels of the Escape and Reach tasks. docs/tasks.md describes them.

A room stretches north from x = 0, and its middle lies along y = 0. There is nobody to follow,
so `distance` is unused. `contents` says how many of each thing a room holds.
"""

import numpy as np

from unreal_blocks.levels.furnishing import HEIGHT, WALL, Room
from unreal_blocks.scene import Drone, Goal, Scene


def draw_room_with_exit(random: np.random.Generator, distance: float, **contents: int) -> Scene:
    length, width, height, exit_width = 24, 16, 4, 3
    while True:
        room = Room(random, [(4, length - 3)], width, spacing=0)
        door = room.between(-5.5, 5.5)
        gap = door - exit_width / 2, door + exit_width / 2
        room.enclose(length, height, [gap])
        drone = Drone((room.between(1.5, 2.5), room.between(-6, 6)), 0, HEIGHT)
        goal = Goal((length + WALL + 1.25, door), HEIGHT, 1.25)
        if scene := room.finish(contents, drone, goal):
            return scene


def draw_furnished_room(random: np.random.Generator, distance: float, **contents: int) -> Scene:
    length, width, height, window_width, window_height = 22, 12, 3.2, 2.4, 1.9
    while True:
        middle = round(random.uniform(10, 12), 2)
        room = Room(random, [(4, middle - 2), (middle + 2, 17.5)], width, spacing=2)
        room.box((length / 2, 0), (length + 2 * WALL, width + 2 * WALL, WALL), elevation=height)
        room.enclose(length, height, [])
        windows = [third + room.between(-0.6, 0.6) for third in (-4, 0, 4)]
        room.wall(middle, height, [(y - window_width / 2, y + window_width / 2) for y in windows])
        for y in windows:
            top = (sill := room.between(0.1, 1.2)) + window_height
            room.box((middle, y), (WALL, window_width, sill))
            room.box((middle, y), (WALL, window_width, height - top), elevation=top)
        start = room.between(1.5, 2.5), room.between(-4, 4)
        drone = Drone(start, room.between(-30, 30), HEIGHT)
        goal = Goal((room.between(19, 20), room.between(-4, 4)), room.between(1, 2.2), 1.0)
        if scene := room.finish(contents, drone, goal):
            return scene
