"""The levels' names, for what must know them without loading a kernel."""

from typing import Literal, get_args

Field = Literal["open", "blocks", "clutter", "dense", "crowd"]  # with a person to follow
RoomWithExit = Literal["shapes", "woodland", "moving", "pillars", "grove"]
FurnishedRoom = Literal["office", "library", "canteen"]
AwkwardField = Literal["corridors", "forest", "pacing"]  # beyond the benchmark, for breadth
Level = Literal[Field, RoomWithExit, FurnishedRoom, AwkwardField]

LEVELS: tuple[str, ...] = get_args(Level)  # A level's place here seeds its scenes: only append.
