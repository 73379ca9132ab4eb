"""One flight, from a reset on: the monitors report, the machine decides, and its state commands."""

import logging
import math

import numpy as np

from agents.policy import Policy
from tracking.config.schema import Config
from tracking.deploy.events import Event, Report, Spoils
from tracking.deploy.intake import Call, Intake
from tracking.deploy.moment import Moment, Monitor
from tracking.deploy.monitors.altitude import Abyss, Altitude
from tracking.deploy.monitors.brakes import Brakes
from tracking.deploy.monitors.camera import CameraPoseCheck, DepthCheck, Horizon, RangeCheck
from tracking.deploy.monitors.pose import Freshness, Odometry
from tracking.deploy.monitors.target import Detector, Target
from tracking.deploy.pursuit import Pursuit
from tracking.deploy.sensing.camera import Frame
from tracking.deploy.sensing.model import STOP, Velocity
from tracking.deploy.sensing.mount import Pose
from tracking.deploy.states import FLYING, State, StateMachine
from tracking.deploy.stopping import Stop

TILE = 1024.0  # m. The map is in single precision, so places count from the nearest such corner.
DEFECT = "an error inside the follower, whose traceback is logged. Report it, and call reset."


class Flight:
    """`first_box` (4,) is None until a target is chosen. `earlier` is the flight before a reset."""

    def __init__(
        self,
        config: Config,
        policy: Policy,
        limits: np.ndarray,
        intake: Intake,
        brakes: Brakes,
        first_box: np.ndarray | None,
        earlier: "Flight | None",
    ) -> None:
        self.intake, self.machine = intake, StateMachine()
        self.altitude: Altitude = Altitude(earlier.altitude if earlier else None)
        self._command: Velocity = earlier._command if earlier else STOP
        if earlier:
            intake.inherit(earlier.intake)
        box = np.zeros(4, np.int64) if first_box is None else first_box
        self.pursuit = Pursuit(config, policy, limits, box)
        self._input_monitors: list[Monitor] = [
            Odometry(),
            Freshness(),
            CameraPoseCheck(),
            DepthCheck(),
            *([Horizon()] if config.control.safety_filter else []),
            brakes,
            RangeCheck(),
        ]
        patience = config.rules.lost_steps * config.control.step_seconds
        self.target = Target(patience, is_chosen=first_box is not None)
        self._result_monitors: list[Monitor] = [self.altitude, Abyss(), Detector(), self.target]
        self._stop: Stop | None = None
        # m, in the autopilot's axes: the map's 0, where it first looks for the ground
        self._origin = np.array([0.0, 0.0, self.altitude.ground])
        self._offset = np.zeros(3)  # m from the reckoned position to the last one that it trusted
        self._defect: Exception | None = None

    def step(self, call: Call) -> Velocity:
        try:
            with np.errstate(all="ignore"):  # The monitors judge the input, and NumPy need not.
                command = self._step(call)
            if not all(map(math.isfinite, command)):
                raise ArithmeticError(f"A command is not finite: {command}.")
        except Exception as error:  # A drone in the air needs a command, even then.
            if self._defect is None:
                logging.getLogger(__name__).exception("The follower has failed.")
            self._defect, command = error, STOP
            self.machine.update([Report(Event.VOID, DEFECT)], self.intake.clock.now)
        self._command = command
        return command

    def raise_defect(self) -> None:
        """On the ground, an error is better raised than flown through."""
        if self._defect:
            raise self._defect

    def _step(self, call: Call) -> Velocity:
        moment, reports = self.intake.take(call, self._command)
        moment.ground, moment.sighting = self.altitude.ground, self.pursuit.sighting
        for monitor in self._input_monitors:
            reports += monitor.watch(moment)
        spoiled = Spoils.BOTH if self.machine.state is State.HALTED else Spoils.NOTHING
        for report in reports:
            spoiled |= report.spoils
        if moment.frame and moment.drone and Spoils.FRAME not in spoiled and self.target.is_chosen:
            self._perceive(moment, moment.frame, moment.drone)
        for monitor in self._result_monitors:
            reports += monitor.watch(moment)
        self.machine.update(reports, moment.clock.now)
        return self._command_of_state(moment, None if Spoils.POSE in spoiled else moment.drone)

    def _perceive(self, moment: Moment, frame: Frame, drone: Pose) -> None:
        now, pursuit = moment.clock.now, self.pursuit
        if not pursuit.wants_frame(now):
            return
        if pursuit.sighting is None:
            self._origin[:2] = TILE * np.round(drone.position[:2] / TILE)
        frames = frame.for_perception(drone, self._origin)
        moment.sighting = pursuit.observe(frames, now, self._origin[2])
        moment.is_observed = True

    def _command_of_state(self, moment: Moment, trusted: Pose | None) -> Velocity:
        state, clock, reckoning = self.machine.state, moment.clock, self.intake.reckoning
        proposed = (moment.sighting and moment.sighting.command) or STOP
        if trusted:
            self._offset = trusted.position - reckoning.position
        if state in FLYING:
            self._stop = None
            return proposed

        position = reckoning.position + self._offset - self._origin
        velocity = trusted.velocity if trusted else reckoning.velocity
        self._stop = self._stop or Stop(self.pursuit, reckoning, position, velocity)
        command = self._stop.command(position, velocity, trusted is not None, clock)
        self.pursuit.overrule(command)
        return command._replace(yaw_rate=proposed.yaw_rate) if state is State.DOUBTING else command
