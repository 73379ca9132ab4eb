"""Flies one episode in Gazebo's server. It runs under Gazebo's own Python.

    python episode.py SOCKET

Gazebo cannot put a flying drone back at rest, so each episode has a process. Over the socket it
takes the arguments of `Episode`, then those of each `step`, then None, and it answers each.
Everything here is in Gazebo's axes: north, west, up.
"""

import importlib
import math
import os
import pickle
import socket
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from typing import Any

MISSING = 3  # the exit status without the bindings
FLOWN = 64  # and after an episode. Any other program might end with 0.
RELEASES = {  # Up to Ionic, each module's name ends with its version.
    "Jetty or later": {"common": "", "math": "", "msgs": "", "transport": "", "sim": ""},
    "Ionic": {"common": "6", "math": "8", "msgs": "11", "transport": "14", "sim": "9"},
    "Harmonic": {"common": "5", "math": "7", "msgs": "10", "transport": "13", "sim": "8"},
}
GRAVITY = 9.81  # m/s^2
SETTLING = 1.0  # s before an episode, in which the rotors come up to speed
PATIENCE = 0.05  # s of waiting for the first picture, before another tick

Vector = tuple[float, float, float]
Move = tuple[str, float, float, float, float]  # a model, its place (m) and its yaw (rad)


def bindings() -> SimpleNamespace:
    for versions in RELEASES.values():
        try:
            modules = {it: importlib.import_module(f"gz.{it}{n}") for it, n in versions.items()}
            gz = SimpleNamespace(**modules)
            gz.Image = importlib.import_module(f"{gz.msgs.__name__}.image_pb2").Image
            gz.Twist = importlib.import_module(f"{gz.msgs.__name__}.twist_pb2").Twist
        except ModuleNotFoundError:
            continue
        return gz
    sys.exit(MISSING)


class Cameras:
    """The pictures that Gazebo publishes. It draws them on another thread, after its ticks."""

    def __init__(self, gz: Any, node: Any, topics: list[str]) -> None:
        self._topics, self._arrived = topics, threading.Condition()
        self._latest: dict[str, tuple[int, bytes]] = {}
        for topic in topics:
            node.subscribe(gz.Image, topic, lambda image, topic=topic: self._keep(topic, image))

    def _keep(self, topic: str, image: Any) -> None:
        stamp = image.header.stamp
        with self._arrived:
            self._latest[topic] = round(stamp.sec * 1e3 + stamp.nsec / 1e6), image.data
            self._arrived.notify()

    def have_begun(self) -> bool:
        with self._arrived:
            return self._arrived.wait_for(lambda: bool(self._latest), PATIENCE)

    def at(self, milliseconds: int) -> list[bytes]:
        def are_drawn() -> bool:
            return all(self._latest.get(it, (-1,))[0] == milliseconds for it in self._topics)

        with self._arrived:
            self._arrived.wait_for(are_drawn)
            return [self._latest[topic][1] for topic in self._topics]


class Episode:
    """`files` has world.sdf. A step is so many `ticks`, each of `tick` milliseconds.

    `start` is the drone's pose. `mount` is how far (m) a level camera is ahead of the drone, or
    None for a bolted one. `vehicle` has the fields of `Vehicle`.
    """

    def __init__(
        self,
        gz: Any,
        node: Any,
        files: dict[str, str],
        topics: list[str],
        ticks: int,
        tick: int,
        start: list[float],
        mount: float | None,
        vehicle: dict[str, float],
    ) -> None:
        for name, text in files.items():
            Path(name).write_text(text, "utf-8")
        self._gz, self._ticks, self._tick, self._mount = gz, ticks, tick, mount
        self._vehicle, self._now = SimpleNamespace(**vehicle), 0  # ticks
        self._start = gz.math.Pose3d(*start)
        self._fixture = gz.sim.TestFixture(str(Path("world.sdf").absolute()))
        self._fixture.on_pre_update(self._before_tick)
        self._fixture.on_post_update(self._after_tick)
        self._fixture.finalize()
        self._twists = node.advertise("/drone/twist", gz.Twist)
        self._cameras = Cameras(gz, node, topics)
        options = gz.transport.SubscribeOptions()
        node.subscribe_raw("/contacts", self._touch, "gz.msgs.Contacts", options)
        self._models: dict[str, Any] = {}
        self._moves: dict[int, list[Move]] = {}
        self._settled = 0  # ticks

    def settle(self) -> dict[str, Any]:
        """Hover until it is at rest, and go back to the start, from which it has sunk a little."""
        self._velocity, self._yaw_rate = self._gz.math.Vector3d(), 0.0
        while not self._cameras.have_begun():  # The renderer starts in its own time.
            self._fixture.server().run(True, 1, False)
        steps = max(
            math.ceil(SETTLING * 1e3 / self._tick / self._ticks), self._now // self._ticks + 3
        )
        self._settled = steps * self._ticks
        self._fixture.server().run(True, self._settled - self._ticks - self._now, False)
        return self.step((0.0, 0.0, 0.0), 0.0, {})

    def step(self, velocity: Vector, yaw_rate: float, moves: dict[int, list[Move]]) -> dict:
        """`moves` are by the tick of this step, from 1, after which they hold."""
        self._velocity, self._yaw_rate = self._gz.math.Vector3d(*velocity), yaw_rate
        self._moves, self._has_touched = moves, False
        self._fixture.server().run(True, self._ticks, False)
        images = self._cameras.at(self._now * self._tick)
        return self._state | {"images": images, "collided": self._has_touched}

    def _touch(self, *_: Any) -> None:
        self._has_touched = True

    def _model(self, name: str, ecm: Any) -> Any:
        if name not in self._models:
            world = self._gz.sim.World(self._gz.sim.world_entity(ecm))
            self._models[name] = self._gz.sim.Model(world.model_by_name(ecm, name))
        return self._models[name]

    def _link(self, model: str, ecm: Any) -> Any:
        return self._gz.sim.Link(self._model(model, ecm).link_by_name(ecm, "body"))

    def _before_tick(self, _: Any, ecm: Any) -> None:
        if not self._now:
            self._body = self._link("drone", ecm)
            self._body.enable_velocity_checks(ecm, True)
        self._command(ecm)
        self._now += 1
        tick = (self._now - 1) % self._ticks + 1
        for name, x, y, z, yaw in self._moves.get(tick, ()):
            self._model(name, ecm).set_world_pose_cmd(ecm, self._gz.math.Pose3d(x, y, z, 0, 0, yaw))
        if self._now == self._settled - 1:
            self._model("drone", ecm).set_world_pose_cmd(ecm, self._start)
        if tick == self._ticks and self._mount is not None:
            self._level_the_camera(ecm, self._mount)

    def _command(self, ecm: Any) -> None:
        """The controller takes a velocity in the tilted body's axes, so this keeps turning it."""
        rotation, velocity = self._body.world_pose(ecm).rot(), self._body.world_linear_velocity(ecm)
        axis = rotation.rotate_vector(self._gz.math.Vector3d(0, 0, 1))
        wanted = rotation.rotate_vector_reverse(self._setpoint(velocity, axis))
        twist = self._gz.Twist()
        twist.linear.x, twist.linear.y, twist.linear.z = _numbers(wanted)
        twist.angular.z = self._yaw_rate
        self._twists.publish(twist)

    def _setpoint(self, velocity: Any, axis: Any) -> Any:
        """What an autopilot has and Gazebo's controller lacks. `axis` is that of the rotors."""
        vector, vehicle = self._gz.math.Vector3d, self._vehicle
        level = vector(velocity.x(), velocity.y(), 0)
        error = vector(self._velocity.x(), self._velocity.y(), 0) - level
        # Gazebo's own limit is on each axis apart, so the diagonal would be quicker.
        goal = level + _shortened(error, vehicle.acceleration / vehicle.gain)
        # An integrator would cancel the rotors' drag, which acts across their axis.
        drag = (velocity - axis * velocity.dot(axis)) * vehicle.rotor_drag
        goal += drag * vector(1 / vehicle.gain, 1 / vehicle.gain, vehicle.climb_lag)
        # This is `unasked_climb` of vehicle.py.
        push = axis * (GRAVITY / axis.z())
        lift = vehicle.climb_coupling * _shortened(error, vehicle.climb_saturation).dot(push)
        return goal + vector(0, 0, self._velocity.z() + lift)

    def _level_the_camera(self, ecm: Any, ahead: float) -> None:
        """It goes to where the drone will be after this tick."""
        pose, seconds = self._body.world_pose(ecm), self._tick / 1e3
        place = pose.pos() + self._body.world_linear_velocity(ecm) * seconds
        yaw = pose.rot().yaw() + self._body.world_angular_velocity(ecm).z() * seconds
        x, y = place.x() + ahead * math.cos(yaw), place.y() + ahead * math.sin(yaw)
        gimbal = self._gz.math.Pose3d(x, y, place.z(), 0, 0, yaw)
        self._model("gimbal", ecm).set_world_pose_cmd(ecm, gimbal)

    def _after_tick(self, _: Any, ecm: Any) -> None:
        if self._now % self._ticks:
            return
        pose = self._body.world_pose(ecm)
        holder = pose if self._mount is None else self._link("gimbal", ecm).world_pose(ecm)
        self._state = {
            "position": _numbers(pose.pos()),
            "angles": _numbers(pose.rot().euler()),
            "velocity": _numbers(self._body.world_linear_velocity(ecm)),
            "spin": _numbers(self._body.world_angular_velocity(ecm)),
            "holder_position": _numbers(holder.pos()),
            "holder_angles": _numbers(holder.rot().euler()),
        }


def _shortened(vector: Any, limit: float) -> Any:
    return vector / max(vector.length() / limit, 1)


def _numbers(vector: Any) -> Vector:
    return vector.x(), vector.y(), vector.z()


def main() -> None:
    if (ogre := Path(sys.prefix, "lib", "OGRE-Next")).is_dir():  # as conda's activation would
        os.environ["OGRE2_RESOURCE_PATH"] = str(ogre)
    os.environ["GZ_PARTITION"] += f"-{os.getpid()}"  # The last episode may still be flying.
    gz, link = bindings(), socket.socket(fileno=int(sys.argv[1])).makefile("rwb")

    def answer(message: Any) -> None:
        pickle.dump(message, link, protocol=4)
        link.flush()

    # A server waits until the process has listened for others for 2 s. The first node starts that.
    node = gz.transport.Node()
    if not sys.stdin.readline():  # The keeper gives it its turn, unless that has been killed.
        os._exit(1)
    episode = Episode(gz, node, **pickle.load(link))
    answer(episode.settle())
    while order := pickle.load(link):
        answer(episode.step(**order))
    answer(None)
    os._exit(FLOWN)  # Gazebo's own shutdown is slow, and may crash.


if __name__ == "__main__":
    main()
