"""The state machine: every way in which the drone stops, and starts again."""

import logging
import math
from enum import Enum, auto

from tracking.deploy.events import Event, Report

RECOVERY = 1.0  # s of good input after a fault that has come twice


class State(Enum):
    FOLLOWING = auto()  # The policy flies.
    SEARCHING = auto()  # The policy flies, toward where the target may be.
    DOUBTING = auto()  # It brakes, and turns to keep the candidates in view.
    WAITING = auto()  # It brakes, as in all the states below.
    STOPPED = auto()  # until the next good call
    HELD = auto()  # until the input has been good for RECOVERY
    HALTED = auto()  # until `reset`


_USUAL = {
    Event.VOID: State.HALTED,
    Event.RELAPSE: State.HELD,
    Event.FAULT: State.STOPPED,
    Event.NOT_READY: State.WAITING,
    Event.DOUBT: State.DOUBTING,
    Event.HIDDEN: State.SEARCHING,
    Event.SEEN: State.FOLLOWING,
}
# The next state is that of the most urgent event in the present state's row.
TRANSITIONS: dict[State, dict[Event, State]] = {
    State.FOLLOWING: _USUAL,
    State.SEARCHING: _USUAL,
    State.DOUBTING: _USUAL,
    State.WAITING: _USUAL,
    State.STOPPED: _USUAL,
    State.HELD: _USUAL | {Event.SETTLING: State.HELD},
    State.HALTED: {},
}
FLYING = State.FOLLOWING, State.SEARCHING
HEADINGS = {  # the first word of a status
    State.FOLLOWING: "following",
    State.SEARCHING: "searching",
    State.DOUBTING: "waiting",
    State.WAITING: "waiting",
    State.STOPPED: "stopped",
    State.HELD: "stopped",
    State.HALTED: "stopped",
}


class StateMachine:
    """Turns each call's reports into a state and a status. It logs each cause once."""

    def __init__(self) -> None:
        self.state = State.WAITING
        self.status = "waiting: for the first frame"
        self._last_fault = Report(Event.FAULT)
        self._last_fault_time = -math.inf  # s
        self._logged: set[str] = set()

    def update(self, reports: list[Report], now: float) -> None:
        """Of two reports of one event, the earlier in the list gives the reason."""
        row = TRANSITIONS[self.state]
        heeded = [it for it in self._with_recent_fault(reports, now) if it.event in row]
        if not heeded:
            return
        decisive = min(heeded, key=lambda it: it.event)
        self.state = row[decisive.event]
        if decisive.event <= Event.FAULT:
            self._log_once("Stopping", decisive)
        notices = [it for it in reports if it.event is Event.NOTICE and self.state in FLYING]
        for notice in notices:
            self._log_once("Following more slowly", notice)
        reasons = [str(it) for it in (decisive, *notices) if it.cause]
        self.status = ": ".join([HEADINGS[self.state], *reasons])

    def _with_recent_fault(self, reports: list[Report], now: float) -> list[Report]:
        """A fault that keeps coming back must not let the drone fly between times."""
        is_recent = now - self._last_fault_time < RECOVERY
        event = Event.SETTLING
        if faults := [it for it in reports if it.event is Event.FAULT]:
            self._last_fault, self._last_fault_time, event = faults[0], now, Event.RELAPSE
        return [*reports, self._last_fault._replace(event=event)] if is_recent else reports

    def _log_once(self, heading: str, report: Report) -> None:
        if report.cause not in self._logged:
            self._logged.add(report.cause)
            logging.getLogger(__name__).warning("%s: %s", heading, report)
