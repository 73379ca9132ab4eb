"""Monitors of what perception and the policy made of the frames."""

from collections.abc import Iterator

import numpy as np

from tracking.deploy.events import Event, Report, fault
from tracking.deploy.moment import Lasting, Moment
from tracking.deploy.monitors.camera import sure_range

DOUBT = 1.0  # s in which it cannot tell who the target is, before it waits
FIRST_BOX = 1.0  # s for which the first box holds. Whoever steps into it later is a stranger.
PHANTOM = 1.0  # s for which an unchanged mask or box may lie where depth shows nobody


class Target:
    """Reports one event for each call. After `patience` seconds unseen, the target is lost."""

    def __init__(self, patience: float, is_chosen: bool) -> None:
        self._patience, self.is_chosen = patience, is_chosen
        self._unfound = Lasting()
        self._is_anyone = False  # Whoever comes after a loss may be anyone, unless colour tells.

    def watch(self, moment: Moment) -> Iterator[Report]:
        sighting = moment.sighting
        is_found = sighting is not None and bool(sighting.found)
        if self._unfound.seconds(not is_found, moment.clock.now) >= FIRST_BOX:
            self.is_chosen = False
        if not self.is_chosen:
            yield Report(Event.NOT_READY, "for a target. Call reset with their box")
            return
        if sighting is None or not sighting.found:
            yield Report(Event.NOT_READY, "nobody has been found in the first box")
            return
        is_lost = sighting.unseen >= self._patience
        self._is_anyone = (self._is_anyone or is_lost) and not sighting.had_colour
        if sighting.command is None:
            yield fault("the policy gives NaN. Export it again.")
        elif self._is_anyone:
            yield Report(Event.NOT_READY, "the target is lost. Call reset, or give colour")
        elif is_lost:
            yield Report(Event.NOT_READY, "the target is lost")
        elif sighting.in_doubt and sighting.unseen >= DOUBT:
            yield Report(Event.DOUBT, "it cannot tell who the target is")
        elif sighting.unseen:
            yield Report(Event.HIDDEN, "hidden for", f"{sighting.unseen:.1f} s")
        else:
            yield Report(Event.SEEN)


class Detector:
    """Finds a mask or boxes that have frozen. They move with the drone, which would chase them."""

    def __init__(self) -> None:
        self._last = np.empty(0)  # what the detector gave
        self._held_target = False  # whether depth showed the target there, when that first came
        self._phantom, self._is_frozen = Lasting(), False

    def watch(self, moment: Moment) -> Iterator[Report]:
        frame, sighting = moment.frame, moment.sighting
        if frame and sighting and moment.is_observed:
            found = frame.images.get("boxes", frame.images["people"][::2, ::2])
            holds_target = not sighting.unseen and sighting.has_depth
            if not np.array_equal(found, self._last):
                self._last, self._held_target, self._is_frozen = found.copy(), holds_target, False
            is_near = sighting.distance < sure_range(frame)
            is_phantom = self._held_target and not holds_target and is_near and found.any()
            self._is_frozen |= self._phantom.seconds(bool(is_phantom), moment.clock.now) >= PHANTOM
        if self._is_frozen:
            yield fault("the detector repeats itself, where depth shows nobody. Restart it.")
