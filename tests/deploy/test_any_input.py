"""Whatever `step` is given, in whatever order, it gives a finite command within the limits."""

import functools
import math

import numpy as np
import pytest
from flights import CAMERA, IMAGES, MOUNT, POSE
from helpers import command, world_of
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes

import tracking
from tracking.deploy.flight import DEFECT
from tracking.deploy.sensing.model import STOP
from unreal_blocks.levels import draw_scene

NAMES = [*IMAGES, *POSE, "boxes", "time", "taken", "age"]
TOP_SPEED = 5.0


class Unconvertible:
    def __array__(self, *_, **__):
        raise RuntimeError("It is on another device.")


JUNK = st.one_of(
    st.sampled_from([None, "n/a", b"", {}, [[1], [1, 2]], 1j, 10**400, True, Unconvertible()]),
    st.floats(),
    st.lists(st.floats(), max_size=6),
    arrays(scalar_dtypes(), array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9)),
    arrays(np.float32, st.sampled_from([(72, 96), (3, 3), (2, 4), (3,)])),
)
# Each gives a wrong value in place of the true one, and may use the one that came first.
DAMAGE = st.one_of(
    JUNK.map(lambda junk: lambda true, first: junk),
    st.sampled_from([-1.0, 0.0, 1e-3, 0.5, 2.0, 1e3, 1e30]).map(lambda k: lambda true, _: true * k),
    st.sampled_from([-1e9, -3.0, 0.4, 60.0]).map(lambda shift: lambda true, _: true + shift),
    st.just(lambda true, first: first),
    st.just(lambda true, _: np.flip(true)),
)
SPELLS = st.lists(
    st.tuples(
        st.integers(1, 8),  # calls
        st.dictionaries(st.sampled_from(NAMES), DAMAGE, max_size=3),
        st.sampled_from(["", "", "", "reset"]) | st.tuples(JUNK, JUNK, JUNK, JUNK),
    ),
    max_size=8,
)


@functools.cache
def shared_follower(policy):
    limits = {"max_speed": TOP_SPEED, "heights": (1, 4.5)} if policy == "pretrained" else {}
    return tracking.Follower(policy, mount=tracking.Mount(**MOUNT, level=True), **limits)


class Rig:
    """It checks every command."""

    def __init__(self, policy, level):
        self.world, self.time = world_of(draw_scene(level), camera=CAMERA), 0.0
        self.follower = shared_follower(policy)
        self.follower.reset(self.world.sense()[1].target_box[0])

    def fly(self, calls, damage):
        first = {}
        for _ in range(calls):
            frames, _ = self.world.sense(colour=True)
            given = {name: it[0] for name, it in frames.arrays().items()}
            given |= {"colour": frames.colour[0], "time": self.time}
            true = given | {"boxes": self.world.sense()[1].target_box * 1.0, "taken": self.time}
            first = first or true
            with np.errstate(all="ignore"):
                given |= {name: it(true[name], first[name]) for name, it in damage.items()}
            self.command = self._checked(self.follower.step(**given))
            self.world.step(command(*self.command))
            self.time += 0.25

    def _checked(self, flown):
        heading = self.follower.status.split(":")[0]
        assert all(type(it) is float for it in flown)
        assert math.hypot(flown.north, flown.east) <= self.follower.config.control.max_speed + 1e-9
        assert abs(flown.down) <= 2
        assert abs(flown.yaw_rate) <= math.pi / 2
        assert heading in ("following", "searching") or flown.down <= 0
        assert DEFECT not in self.follower.status
        return flown


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("policy", ["pretrained", "pretrained-pixels"])
@settings(max_examples=150)
@given(SPELLS, st.sampled_from(["crowd", "indoor"]))
def test_any_calls_give_commands_within_the_limits(policy, spells, level):
    rig = Rig(policy, level if policy == "pretrained" else "crowd")
    for calls, damage, before in spells:
        if before == "reset":
            rig.follower.reset((40, 20, 50, 50))
        elif before:
            rig.follower.add_pose(*before)
        rig.fly(calls, damage)


def unusable(junk):
    return lambda true, first: junk


LASTING = st.one_of(
    st.dictionaries(
        st.sampled_from([name for name in NAMES if name != "colour"]),
        st.sampled_from(["n/a", math.nan, [math.inf] * 3, Unconvertible()]).map(unusable),
        min_size=1,
        max_size=3,
    ),
    st.sets(st.sampled_from(NAMES))
    .flatmap(
        lambda names: st.sampled_from(["depth", "position", "time"]).map(lambda it: {it, *names})
    )
    .map(lambda names: dict.fromkeys(names, lambda true, first: first)),
)


@settings(max_examples=100)
@given(SPELLS, st.integers(0, 24), LASTING)
def test_a_fault_that_lasts_brings_the_drone_to_rest(spells, calls, fault):
    rig = Rig("pretrained", "jog")
    rig.fly(calls, {})
    for count, damage, _ in spells[:2]:
        rig.fly(count, damage)
    rig.fly(48, fault)

    assert rig.command == STOP
    assert np.linalg.norm(rig.world.sense()[0].drone.velocity) < 0.15
    assert rig.follower.status.startswith(("stopped", "waiting"))
