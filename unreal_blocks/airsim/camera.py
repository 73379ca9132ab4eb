"""One of the drone's cameras in AirSim: aiming it, and fetching its images."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import (
    BUILT_IN_CAMERAS,
    DEPTH_PLANAR,
    MAIN_VIEW,
    SCENE,
    SEGMENTATION,
    AirSimError,
)
from unreal_blocks.airsim.vehicle import ATTEMPTS, Vehicle
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.world import MAX_DEPTH

IMAGE_TYPES = DEPTH_PLANAR, SEGMENTATION, SCENE
MAX_AIM_ERROR = 0.01  # rad, and m for each metre from the drone
PROBE = 100.0  # m that the camera is moved, to measure its mount's scale
NOSE = 0.46  # m ahead of the centre, where AirSim's own camera sits, clear of the rotors
OWN_DEPTH = 1.0  # m: high in the air, whatever is nearer is the drone itself
OWN_PIXELS = 0.002  # the share that may be so near, as depth is not always clean

Pose = tuple[np.ndarray, np.ndarray]  # (3,) m and (3, 3)


@dataclass(frozen=True)
class Picture:
    camera: Camera
    position: np.ndarray  # (3,) m, level
    rotation: np.ndarray  # (3, 3), camera to level
    depth: np.ndarray  # (H, W) float32, m
    segments: np.ndarray  # (H, W, 3) uint8, on the depth image's pixels
    colour: np.ndarray | None  # (H', W', 3) uint8 RGB

    def points(self, mask: np.ndarray | None = None) -> np.ndarray:
        """(N, 3) m, level: where the pixels are, or those of `mask`."""
        camera, known = self.camera, self.depth > 0
        rows, columns = np.nonzero(known if mask is None else mask & known)
        right, down = columns + 0.5 - camera.width / 2, rows + 0.5 - camera.height / 2
        rays = np.column_stack([np.ones(len(rows)), right / camera.focal, down / camera.focal])
        return self.position + (rays * self.depth[rows, columns, None]) @ self.rotation.T

    def depth_gap(self, point: np.ndarray) -> float:
        """How far behind a point the surface seen at its pixel is (m); NaN out of view."""
        camera = self.camera
        ahead, right, down = (point - self.position) @ self.rotation
        if ahead > 0.1:
            row = camera.height / 2 + camera.focal * down / ahead
            column = camera.width / 2 + camera.focal * right / ahead
            if 0 <= row < camera.height and 0 <= column < camera.width:
                return self.depth[int(row), int(column)] - ahead
        return math.nan


class AirSimCamera:
    """`wanted` says where on the drone to look from, and what view a policy needs."""

    def __init__(self, vehicle: Vehicle, name: str, wanted: Camera) -> None:
        """It only checks the settings. `calibrate` comes next."""
        self._vehicle, self._name, self._wanted = vehicle, name, wanted
        self.last_images: list[np.ndarray] = []  # depth, segmentation and perhaps colour
        self.notes: set[str] = set()  # how its view differs from the one wanted
        self._found: Pose | None = None  # on the body
        self._scale = np.ones(3)  # of the mount
        names = [*BUILT_IN_CAMERAS, *vehicle.settings.vehicle(vehicle.name).cameras]
        if name not in names:  # Sending it would crash Unreal.
            choices = ", ".join(dict.fromkeys(BUILT_IN_CAMERAS.get(it, it) for it in names))
            raise InputError(
                f"airsim.camera: {vehicle.name} has no camera {name!r}. Choose from: {choices}."
            )
        self._section = section = vehicle.settings.camera(vehicle.name, name)
        if section.gimbal and section.gimbal.stabilization > 0:
            raise AirSimError(
                'a gimbal would fight our aiming of the camera. Remove "Gimbal" from settings.json.'
            )
        if any(section.capture(it).projection_mode.lower() == "orthographic" for it in IMAGE_TYPES):
            raise AirSimError(
                'the camera is orthographic. Remove "ProjectionMode" from settings.json.'
            )

    def _call(self, method: str, *arguments: Any, returns: Any = Any) -> Any:
        vehicle = self._vehicle
        return vehicle.dialect.camera_call(method, *arguments, vehicle.name, returns=returns)

    def _info(self) -> wire.CameraInfo:
        return self._call("simGetCameraInfo", self._name, returns=wire.CameraInfo)

    def _set_pose(self, pose: wire.Pose) -> None:
        self._call("simSetCameraPose", self._name, pose)

    def _on_body(self) -> Pose:
        pose = self._info().pose
        position = pose.position.array() + self._vehicle.origin
        return _relative((position, pose.orientation.matrix()), self._vehicle.drawn_pose())

    def calibrate(self) -> None:
        """Find the fields of view, and the mount that simSetCameraPose counts from."""
        self._fovs, found = self._fields_of_view(), self._on_body()
        self._set_pose(wire.Pose())
        self._mount = self._on_body()
        # A camera that is declared without a pose has none to go back to.
        self._found = found if np.isfinite(np.append(*found)).all() else self._mount
        self._set_pose(wire.Pose(wire.Vector(PROBE, PROBE, PROBE)))
        self._scale = _relative(self._on_body(), self._mount)[0] / PROBE

    def avoid_own_body(self) -> None:
        """While parked: move to the nose if the drone shows, as AirSim's cameras do not hide it."""
        if self._wanted.offset >= NOSE:
            return
        depth = self.look_ahead().depth
        if np.mean((depth > 0) & (depth < OWN_DEPTH)) > OWN_PIXELS:
            self.notes.add(
                f"The camera sat {NOSE:g} m ahead of the centre: from {self._wanted.offset:g} m "
                "it sees AirSim's drone."
            )
            self._wanted = msgspec.structs.replace(self._wanted, offset=NOSE)

    def _fields_of_view(self) -> dict[int, float]:
        """Only the settings tell each image type's, unless simSetCameraFov has since set them all.

        That shows in the scene image's projection, or else in the main view, which it sets too.
        """
        info, section = self._info(), self._section
        scene, stated = info.scene_fov(), {it: section.capture(it).fov for it in IMAGE_TYPES}
        main = {it.image_type: it.fov for it in section.capture_settings}.get(MAIN_VIEW, math.nan)

        def is_scene(fov: float) -> bool:
            return abs(fov - scene) < 0.01

        changed = not is_scene(stated[SCENE]) or (is_scene(info.fov) and not is_scene(main))
        return dict.fromkeys(IMAGE_TYPES, round(scene, 3)) if changed else stated

    def _place_on_body(self, pose: Pose) -> None:
        position, rotation = _relative(pose, self._mount)
        self._set_pose(wire.Pose.of(position / self._scale, rotation))

    def restore(self) -> None:
        if self._found:
            self._place_on_body(self._found)

    def look_ahead(self, colour: bool = False) -> Picture:
        """From the drone's nose. Unless it is bolted, it is level however the drone tilts."""
        return self._look(None, colour)

    def look_from(self, position: np.ndarray, rotation: np.ndarray) -> Picture:
        """From anywhere in the level, without moving the drone."""
        return self._look((position, rotation), colour=False)

    def _nose(self, body: Pose) -> Pose:
        wanted = self._wanted
        base = body[1] if wanted.bolted else wire.rotation_of(wire.yaw_of(body[1]))
        rotation = base @ wire.rotation_of(0, math.radians(wanted.pitch))
        return body[0] + wanted.offset * base[:, 0], rotation

    def _look(self, pose: Pose | None, colour: bool) -> Picture:
        """A frame that was under way at the pause can still move the drone. Then it aims again."""
        for _ in range(ATTEMPTS):
            body = self._vehicle.drawn_pose()
            aim = pose or self._nose(body)
            self._place_on_body(_relative(aim, body))
            picture = self._capture(colour)
            slip = math.dist(picture.position, aim[0]) / max(math.dist(aim[0], body[0]), 1)
            if max(slip, abs(picture.rotation - aim[1]).max()) < MAX_AIM_ERROR:
                return picture
        raise AirSimError(
            "the camera does not go where it is told. Stop other programs that move it, and use "
            "one that is attached to the drone."
        )

    def _capture(self, colour: bool) -> Picture:
        types, bgr = IMAGE_TYPES[: 2 + colour], self._vehicle.dialect.bgr
        requests = [wire.ImageRequest(self._name, it, it == DEPTH_PLANAR, False) for it in types]
        for _ in range(ATTEMPTS):
            images = self._call("simGetImages", requests, returns=list[wire.Image])
            decoded = [it.rgb(bgr) if index else it.floats() for index, it in enumerate(images)]
            self.last_images = arrays = [array for array in decoded if array is not None]
            if len(arrays) == len(types):
                break
        else:
            raise AirSimError(
                f"{ATTEMPTS} captures in a row came back empty. Keep the simulator's window open "
                "and not minimised, or restart it."
            )

        depth, wanted = arrays[0], self._wanted
        camera = self._model(DEPTH_PLANAR, depth)
        depth = np.fmax(np.minimum(depth, MAX_DEPTH), 0)  # The sky is huge, and NaN is no return.
        segments = _resample(arrays[1], self._model(SEGMENTATION, arrays[1]), camera, 1)
        scene = None
        if colour:
            source = Camera(arrays[2].shape[1], arrays[2].shape[0], self._fovs[SCENE])
            scene = _resample(arrays[2], source, camera, max(round(source.focal / camera.focal), 1))
        camera = msgspec.structs.replace(
            wanted, width=camera.width, height=camera.height, fov=camera.fov
        )
        position = images[0].camera_position.array() + self._vehicle.origin
        rotation = images[0].camera_orientation.matrix()
        return Picture(camera, position, rotation, depth, segments, scene)

    def _model(self, image_type: int, image: np.ndarray) -> Camera:
        """The camera that took the image, if it shows what a policy must see."""
        (height, width), fov, wanted = image.shape[:2], self._fovs[image_type], self._wanted
        camera = Camera(max(width, 8), height, fov)
        if height > width:  # Unreal's field of view is then the vertical one.
            fault = "is upright"
        elif fov < wanted.fov - 10:
            fault = f"is narrower than the policy's {wanted.fov:g} degrees"
        elif fov < self._fovs[DEPTH_PLANAR]:
            fault = "is narrower than the depth image"
        elif camera.focal < 0.71 * wanted.focal or height < 32:
            fault = "is too coarse"
        elif camera.half_height < abs(wanted.pitch) + 3:
            fault = "does not show the horizon"
        else:
            return camera
        types = f"ImageType {DEPTH_PLANAR} and {SEGMENTATION}"
        raise AirSimError(
            f"ImageType {image_type} is {width} x {height} at {fov:g} degrees, which {fault}. "
            f'In the CaptureSettings of {types} in settings.json, set "Width": '
            f'{wanted.width}, "Height": {wanted.height} and "FOV_Degrees": {wanted.fov:g}.'
        )


def _relative(pose: Pose, frame: Pose) -> Pose:
    """`pose` as seen from `frame`."""
    return (pose[0] - frame[0]) @ frame[1], frame[1].T @ pose[1]


def _resample(image: np.ndarray, source: Camera, view: Camera, scale: int) -> np.ndarray:
    """The image on `view`'s pixels, each split `scale` ways. Past its edges, those repeat."""
    if image.shape[:2] == (view.height * scale, view.width * scale) and source.fov == view.fov:
        return image

    def nearest(size: int, source_size: int) -> np.ndarray:
        from_centre = (np.arange(size * scale) + 0.5) / scale - size / 2
        return (source_size / 2 + from_centre * source.focal / view.focal).astype(int)

    rows = image.take(nearest(view.height, source.height), axis=0, mode="clip")
    return rows.take(nearest(view.width, source.width), axis=1, mode="clip")
