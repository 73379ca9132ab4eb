"""The tasks. Each declares all that is its own, and other code asks it."""

import functools

from tracking.common.plugins import import_named
from tracking.tasks.follow import Follow
from tracking.tasks.goals import Escape, Reach
from tracking.tasks.task import Task
from unreal_blocks.inputs import InputError

TASKS: dict[str, type[Task]] = {Follow.name: Follow, Escape.name: Escape, Reach.name: Reach}


@functools.cache
def find_task(name: str) -> type[Task]:
    """One of ours, or the user's own subclass of `Task`, named as module:name."""
    task = import_named(name, "task", type) if ":" in name else TASKS.get(name.lower())
    if task is None or not issubclass(task, Task):
        raise InputError(
            f"task: there is no task {name!r}. Choose from {', '.join(TASKS)}, "
            "or name your own subclass of Task as module:name."
        )
    return task
