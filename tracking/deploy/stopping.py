"""Coming to rest. A drone that is told no velocity coasts for metres, so it is told the opposite.

Horizontal vectors are north + i * east.
"""

import cmath
import math

import numpy as np

from tracking.control.paths import FORESIGHT, GAIN
from tracking.deploy.pursuit import Pursuit
from tracking.deploy.sensing.clock import Clock
from tracking.deploy.sensing.model import Model, Velocity
from unreal_blocks.bodies import PERSON_SIZE
from unreal_blocks.vehicle import ARDUCOPTER

MARGIN = 0.25  # m that it keeps over heads, and under a ceiling
BRISK = 0.3  # s between commands, beyond which that gain must fall, or the drone would swing
SATURATED = 1.5  # times the speed error at which the vehicle brakes its hardest; more is no use
MOST_LIFT = 1.0  # m by which braking may lift a vehicle, unless the filter needs it to
STILL = 0.1  # m/s at which braking ends
OVERTIME = 3.0  # s that braking may take, beyond the time at the vehicle's hardest
CLIMB_GAIN = 1.0  # 1/s: gentle, as it cannot come down again from an overshoot
CLOSE_ENOUGH = 0.1  # m under the height that clears heads


class Stop:
    """One stop, from its first command until the drone flies again.

    It brakes once and climbs once, each for a bounded time. So whatever the readings say, its
    commands end as all zeros. It never commands a descent.

    `position` (3,) m is in the map's axes. `velocity` (3,) is in m/s.
    """

    def __init__(
        self, pursuit: Pursuit, model: Model, position: np.ndarray, velocity: np.ndarray
    ) -> None:
        self._pursuit, self._model = pursuit, model
        self._limits = pursuit.stack.perception.limits[0]
        vehicle, speed = model.vehicle, math.hypot(*velocity[:2])
        self._gain = GAIN / (1 + ARDUCOPTER.jerk / vehicle.jerk)  # A smooth vehicle would swing.
        # Braking with a gain g lifts a vehicle 1 + g times as far as coasting does.
        if coasting_lift := vehicle.climb_coupling * speed**2 / 2:
            room = min(MOST_LIFT, self._highest() - self._height(position))
            self._gain = min(self._gain, max(room / coasting_lift - 1, 0.0))
        hardest = min(speed, 2 * self._limits["max_speed"]) / vehicle.acceleration
        self._braking_left = hardest + OVERTIME  # s
        self._over_heads = PERSON_SIZE[2] + vehicle.radius  # m
        self._climb_left = self._over_heads + MARGIN - self._height(position)  # m

    def command(
        self, position: np.ndarray, velocity: np.ndarray, is_measured: bool, clock: Clock
    ) -> Velocity:
        """Unless `is_measured`, the position and the velocity are only reckoned."""
        level = self._brake(position, complex(*velocity[:2]), clock)
        climb = self._climb(self._height(position), clock.seconds) if is_measured else 0.0
        return Velocity(level.real, level.imag, 0.0 - climb, 0.0)

    def _height(self, position: np.ndarray) -> float:
        """m above the ground."""
        return float(self._pursuit.stack.perception.grounds[0]["beneath"] - position[2])

    def _highest(self) -> float:
        """m up to which the map lets the drone rise."""
        ceiling = self._pursuit.stack.ceiling() if self._pursuit.sighting else math.inf
        return ceiling - self._model.vehicle.radius - MARGIN

    def _brake(self, position: np.ndarray, velocity: complex, clock: Clock) -> complex:
        self._braking_left = 0.0 if abs(velocity) < STILL else self._braking_left - clock.seconds
        if self._braking_left <= 0:
            return 0j
        vehicle, thrust = self._model.vehicle, complex(*self._model.thrust)
        easing = abs(thrust) / (2 * vehicle.jerk)  # s more, if it lets go slowly
        gain = self._gain * min(BRISK / clock.seconds, 1.0)
        speed, heading = cmath.polar(-gain * (velocity + (FORESIGHT + easing) * thrust))
        useful = max(SATURATED * vehicle.acceleration / vehicle.gain - abs(velocity), 0.0)
        wanted = cmath.rect(min(speed, useful, self._limits["max_speed"]), heading)
        if self._pursuit.sighting is None:  # There is no map yet.
            return wanted
        waited = self._pursuit.waited(clock.now)
        return self._pursuit.stack.filtered(wanted, position, velocity, thrust, waited)

    def _climb(self, height: float, seconds: float) -> float:
        """m/s upward. It stays where it is if it has not flown yet, or could not clear heads."""
        sighting, stack = self._pursuit.sighting, self._pursuit.stack
        if self._climb_left <= 0 or not (sighting and sighting.found and stack.maps_heights):
            return 0.0
        goal = min(self._over_heads + MARGIN, self._limits["high"], self._highest())
        if goal <= self._over_heads or goal - height < CLOSE_ENOUGH:
            return 0.0
        climb = float(min(CLIMB_GAIN * (goal - height), stack.max_climb))
        self._climb_left -= climb * seconds
        return climb
