"""Rewards and endings over a batch of worlds."""

from tracking.tasks.follow import Follow
from tracking.tasks.goals import Escape, Reach
from tracking.tasks.task import Task

TASKS: dict[str, type[Task]] = {"follow": Follow, "escape": Escape, "reach": Reach}
