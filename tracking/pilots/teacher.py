"""A pilot that watches a student's flights, and says what it would do at each step."""

import numpy as np

from tracking.config.schema import Config, flatten
from tracking.control.actions import CLIMB
from tracking.control.stack import Stack
from tracking.envs.loop import TaskLoop
from tracking.pilots.loading import Policy, load
from tracking.pilots.pilot import MapPilot, PrivilegedPilot, restart
from tracking.tasks.step import Step
from unreal_blocks.inputs import InputError

SHARED_LIMITS = "step_seconds", "height", "max_speed", "max_yaw_rate"


def load_teacher(student: Config, allow_code: bool) -> Policy:
    """Under the student's rules. It keeps its own observation, actions and safety filter."""
    kept = [f"control.{key}" for key in SHARED_LIMITS]
    kept += ["control.max_climb"] * (CLIMB in student.action_space.controls.sticks)
    kept += [f"{student.task_class.name}.{key}" for key in student.task_class.unobserved]
    rules = {
        key: it
        for key, it in flatten(student).items()
        if key in kept or key.startswith(("camera.", "vehicle."))
    }
    try:
        teacher = load(student.teacher, rules, task=student.task, allow_code=allow_code)
        if isinstance(teacher.pilot, PrivilegedPilot):
            raise InputError(f"{student.teacher} plans whole flights of its own. Choose another.")
    except InputError as error:
        raise InputError(f"teacher: {error}") from None
    return teacher


class Teacher:
    def __init__(self, policy: Policy, loop: TaskLoop) -> None:
        self._pilot = policy.pilot
        self._student = loop.stack
        size = loop.world.batch_size
        self._stack = Stack(policy.config, loop.task.controls, loop.task.follows, size)
        loop.colour |= self._stack.needs_colour
        self._pilot.reset(range(size))
        if isinstance(self._pilot, MapPilot):
            self._pilot.attach(self._stack.perception)

    def advise(self, step: Step) -> np.ndarray:
        """In the student's actions. It must be shown every step."""
        self._stack.perception.sticks[:] = self._student.perception.sticks  # what was flown
        self._stack.perception.limits[:] = self._student.perception.limits
        self._stack.perception.coloured[:] = self._student.perception.coloured
        observation = self._stack.observe(step.frames, step.first, step.cue)
        restart(self._pilot, step.first)
        sticks = self._stack.decide(self._pilot.act(observation)).sticks
        return self._student.actions.nearest(sticks)
