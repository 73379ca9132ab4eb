"""The levels' names, for what must know them without loading a kernel."""

from typing import Literal

Field = Literal["open", "blocks", "clutter", "dense", "crowd"]  # with a person to follow
RoomWithExit = Literal["shapes", "woodland", "moving", "pillars", "grove"]
FurnishedRoom = Literal["office", "library", "canteen"]
AwkwardField = Literal["corridors", "forest", "pacing"]  # beyond the benchmark, for breadth
Level = Literal[Field, RoomWithExit, FurnishedRoom, AwkwardField]

# A level's place here seeds its scenes, so a new one of any kind goes last.
LEVELS = (
    *("open", "blocks", "clutter", "dense", "crowd"),
    *("shapes", "woodland", "moving", "pillars", "grove", "office", "library", "canteen"),
    *("corridors", "forest", "pacing"),
)
