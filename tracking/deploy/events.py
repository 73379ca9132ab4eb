"""What monitors tell the state machine."""

from enum import Flag, IntEnum, auto
from typing import NamedTuple


class Event(IntEnum):
    """From the most urgent to the least."""

    VOID = auto()  # The pose has left the frame that the map was made in.
    RELAPSE = auto()  # a fault soon after another
    FAULT = auto()
    SETTLING = auto()  # There is no fault now, but there was one a moment ago.
    NOT_READY = auto()  # It has nobody to follow, or has seen no space to fly in.
    DOUBT = auto()  # The target is probably in view, but it is not clear who.
    HIDDEN = auto()
    SEEN = auto()
    NOTICE = auto()  # It can fly, but the user should know why it is slow.


class Spoils(Flag):
    """What a fault makes unfit for use."""

    NOTHING = 0
    FRAME = auto()  # Perception is not given it.
    POSE = auto()  # Braking goes by the vehicle's model instead.
    BOTH = FRAME | POSE


class Report(NamedTuple):
    event: Event
    cause: str = ""  # the same words each time
    figures: str = ""  # these may change
    spoils: Spoils = Spoils.NOTHING

    def __str__(self) -> str:
        return f"{self.cause} {self.figures}".strip()


def fault(cause: str, figures: str = "", spoils: Spoils = Spoils.NOTHING) -> Report:
    return Report(Event.FAULT, cause, figures, spoils)
