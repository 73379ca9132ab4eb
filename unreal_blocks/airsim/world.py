"""The AirSim `World`: one member for each simulator."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from unreal_blocks.airsim.session import Session
from unreal_blocks.airsim.settings import AirSimError, AirSimSettings
from unreal_blocks.batches import joined
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Placement, Scene
from unreal_blocks.vehicle import AIRSIM, Vehicle
from unreal_blocks.world import Command, Frames, Truth

Result = TypeVar("Result")


class AirSimWorld:
    """See `World`. Each endpoint is HOST:PORT or an official `MultirotorClient`.

    Opening it runs every check of `airsim doctor`, and tells `report` of each that passes.
    `camera` is the policy's: frames have the simulator's own size and field of view.
    `placement` is where episodes without a scene start. `vehicle` is what the pilot expects.
    """

    def __init__(
        self,
        endpoints: Sequence[Any],
        settings: AirSimSettings,
        camera: Camera,
        step_seconds: float,
        placement: Placement = Placement(),  # noqa: B008 - immutable
        report: Callable[[str, str], None] = lambda check, finding: None,
        vehicle: Vehicle = AIRSIM,
    ) -> None:
        self.batch_size = len(endpoints)
        self.capabilities = settings.capabilities._replace(copies=len(endpoints))
        self._sessions = [
            Session(it, settings, camera, step_seconds, placement) for it in endpoints
        ]
        self._notes: set[str] = set()
        if vehicle._replace(radius=AIRSIM.radius) != AIRSIM:
            self._notes.add(
                "AirSim flew its own drone, and not the vehicle that the settings describe. "
                "For its stock drone, add --set vehicle=airsim."
            )
        # Official clients share one event loop, which only one thread may run.
        side_by_side = len(endpoints) > 1 and all(isinstance(it, str) for it in endpoints)
        self._threads = ThreadPoolExecutor(len(endpoints)) if side_by_side else None
        try:
            for member, session in enumerate(self._sessions):
                checks = session.prepare()
                self._each([member], lambda _: [report(*passed) for passed in checks])  # noqa: B023
        except BaseException:
            self.close()
            raise
        self.backend = " and ".join(sorted({session.backend for session in self._sessions}))
        times = [session.step_time for session in self._sessions]
        self.step_time = max(times) if side_by_side else sum(times)

    def __reduce__(self) -> tuple[Any, ...]:
        raise InputError(
            "An environment in AirSim cannot be pickled or copied: its state is in the simulator. "
            "Make a new one where you need it, each with an AirSim of its own."
        )

    @property
    def notes(self) -> list[str]:
        return sorted(self._notes.union(*(session.notes for session in self._sessions)))

    def _each(self, members: Iterable[int], work: Callable[[int], Result]) -> list[Result]:
        def named(member: int) -> Result:
            try:
                return work(member)
            except AirSimError as error:
                session = self._sessions[member]
                raise AirSimError(
                    f"AirSim at {session.name}: {error}", session.evidence()
                ) from None

        return list(self._threads.map(named, members) if self._threads else map(named, members))

    def reset(
        self, members: Sequence[int], scenes: Sequence[Scene | None], seeds: Sequence[int]
    ) -> None:
        starts = dict(zip(members, zip(scenes, seeds, strict=True), strict=True))
        self._each(members, lambda member: self._sessions[member].reset(*starts[member]))

    def step(self, command: Command) -> None:
        def fly(i: int) -> None:
            self._sessions[i].step(command.velocity[i], command.yaw_rate[i])

        self._each(range(self.batch_size), fly)

    def refit(self, members: Sequence[int], vehicles: np.ndarray) -> None:
        self._notes.add("The vehicle was not varied: AirSim has no call for that.")

    def scale_lags(self, members: Sequence[int], factors: Sequence[float]) -> None:
        self._notes.add("The drone's lags were not varied: AirSim has no call for that.")

    def sense(
        self, colour: bool = False, clothes: np.ndarray | None = None
    ) -> tuple[Frames, Truth]:
        """`clothes` would tell nothing: staged people look alike, and a character is alone."""
        sensed = self._each(range(self.batch_size), lambda i: self._sessions[i].sense(colour))
        cameras = {(it.camera, getattr(it.colour, "shape", None)) for it, _ in sensed}
        if len(cameras) > 1:
            raise AirSimError("The simulators' cameras differ. Give them all one settings.json.")
        return joined(sensed)

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        for session in self._sessions:
            session.close()
