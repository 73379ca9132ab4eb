"""AirSim's camera: aiming it, fetching its images, and learning its segmentation colours."""

import math
from dataclasses import dataclass

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.rpc import Refusal
from unreal_blocks.airsim.settings import DEPTH_PLANAR, MAIN_VIEW, SCENE, SEGMENTATION, AirSimError
from unreal_blocks.airsim.vehicle import ATTEMPTS, Vehicle
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.world import MAX_DEPTH

BACKGROUND, TARGET, BYSTANDER = 0, 1, 2  # segmentation ids
DOWN = wire.rotation_of(0, -math.pi / 2)
MAX_AIM_ERROR = 0.05  # rad, and m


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


class Eye:
    """One of the vehicle's cameras. `wanted` gives its mounting, and the view a policy needs."""

    def __init__(self, vehicle: Vehicle, name: str, wanted: Camera) -> None:
        self._vehicle, self._name, self._wanted = vehicle, name, wanted
        try:
            info = vehicle.rpc.call(
                "simGetCameraInfo", name, vehicle.name, False, returns=wire.CameraInfo
            )
        except Refusal:
            raise InputError(
                f"airsim.camera: {vehicle.name} has no camera {name!r}. "
                "Use front_center, or one from settings.json."
            ) from None
        mounting = info.pose.position.array() + vehicle.origin, info.pose.orientation.matrix()
        self._mounting = self._on_body(*mounting, *self._body())

        def stated_fov(image_type: int) -> float:
            return vehicle.settings.capture(vehicle.name, name, image_type).fov

        # Only the settings tell each type's own, unless simSetCameraFov has since set them all.
        changed = not math.isclose(info.fov, stated_fov(MAIN_VIEW), abs_tol=0.01)
        self._fovs = {
            image_type: info.fov if changed else stated_fov(image_type)
            for image_type in (DEPTH_PLANAR, SEGMENTATION, SCENE)
        }
        self._colours: dict[int, np.ndarray] = {}

    def _body(self) -> tuple[np.ndarray, np.ndarray]:
        """The drone as drawn, which can trail its state by a frame."""
        pose = self._vehicle.call("simGetVehiclePose", returns=wire.Pose)
        return pose.position.array() + self._vehicle.origin, pose.orientation.matrix()

    @staticmethod
    def _on_body(
        position: np.ndarray, rotation: np.ndarray, centre: np.ndarray, body: np.ndarray
    ) -> wire.Pose:
        return wire.Pose.of((position - centre) @ body, body.T @ rotation)

    def _mount(self, pose: wire.Pose) -> None:
        self._vehicle.rpc.call("simSetCameraPose", self._name, pose, self._vehicle.name, False)

    def restore(self) -> None:
        self._mount(self._mounting)

    def look_ahead(self, colour: bool = False) -> Picture:
        """From the drone's nose, level however the drone tilts."""
        centre, body = self._body()
        yaw = wire.yaw_of(body)
        position = centre + self._wanted.offset * np.array([math.cos(yaw), math.sin(yaw), 0])
        rotation = wire.rotation_of(yaw, math.radians(self._wanted.pitch))
        self._mount(self._on_body(position, rotation, centre, body))
        return self._capture(position, rotation, colour)

    def look_from(self, position: np.ndarray, rotation: np.ndarray) -> Picture:
        """From anywhere in the level, without moving the drone."""
        self._mount(self._on_body(position, rotation, *self._body()))
        return self._capture(position, rotation, colour=False)

    def _capture(self, position: np.ndarray, rotation: np.ndarray, colour: bool) -> Picture:
        types = [DEPTH_PLANAR, SEGMENTATION, SCENE][: 2 + colour]
        requests = [wire.ImageRequest(self._name, it, it == DEPTH_PLANAR, False) for it in types]
        for _ in range(ATTEMPTS):
            images = self._vehicle.rpc.call(
                "simGetImages", requests, self._vehicle.name, False, returns=list[wire.Image]
            )
            decoded = [
                image.rgb() if index else image.floats() for index, image in enumerate(images)
            ]
            arrays = [array for array in decoded if array is not None]
            if len(arrays) == len(types):
                break
        else:
            raise AirSimError(
                f"{ATTEMPTS} captures in a row came back empty. Keep the simulator's window open, "
                'and remove "ViewMode": "NoDisplay" from settings.json.'
            )

        seen_from = images[0].camera_position.array() + self._vehicle.origin
        seen_along = images[0].camera_orientation.matrix()
        if not abs(np.append(seen_from - position, seen_along - rotation)).max() < MAX_AIM_ERROR:
            raise AirSimError(
                'the camera does not turn as told. Remove "Gimbal" from settings.json.'
            )

        depth, wanted = arrays[0], self._wanted
        camera = self._model(DEPTH_PLANAR, depth)
        depth = np.fmax(np.minimum(depth, MAX_DEPTH), 0)  # The sky is huge, and NaN is no return.
        segments = _resample(arrays[1], self._model(SEGMENTATION, arrays[1]), camera, 1)
        scene = None
        if colour:
            source = Camera(arrays[2].shape[1], arrays[2].shape[0], self._fovs[SCENE])
            scene = _resample(arrays[2], source, camera, max(round(source.focal / camera.focal), 1))
        camera = Camera(camera.width, camera.height, camera.fov, wanted.pitch, wanted.offset)
        return Picture(camera, seen_from, seen_along, depth, segments, scene)

    def _model(self, image_type: int, image: np.ndarray) -> Camera:
        """The camera that took the image, if it shows what a policy must see."""
        (height, width), fov, wanted = image.shape[:2], self._fovs[image_type], self._wanted
        if 32 <= height <= width:  # In an upright image, Unreal's field of view is the vertical.
            camera = Camera(width, height, fov)
            sees_horizon = camera.half_height > abs(wanted.pitch) + 3
            covers_depth = fov >= self._fovs[DEPTH_PLANAR]
            sharp = camera.focal > 0.7 * wanted.focal
            if fov >= wanted.fov - 10 and sees_horizon and covers_depth and sharp:
                return camera
        types = f"ImageType {DEPTH_PLANAR} and {SEGMENTATION}"
        raise AirSimError(
            f"ImageType {image_type} is {width} x {height} at {fov:g} degrees, which does not show "
            f'enough. In the CaptureSettings of {types} in settings.json, set "Width": '
            f'{wanted.width}, "Height": {wanted.height} and "FOV_Degrees": {wanted.fov:g}.'
        )

    def label(self, pattern: str, segment: int) -> bool:
        """Give an id to the objects whose whole name matches. False if there are none."""
        return bool(self._vehicle.rpc.call("simSetSegmentationObjectID", pattern, segment, True))

    def learn_colours(self, above: np.ndarray) -> None:
        """Builds disagree on the palette, so paint the whole level with each id and look."""
        for segment in BYSTANDER, TARGET, BACKGROUND:
            self.label(".*", segment)
            pixels = self.look_from(above, DOWN).segments.reshape(-1, 3)
            colours, counts = np.unique(pixels, axis=0, return_counts=True)
            self._colours[segment] = colours[counts.argmax()]
        if len({colour.tobytes() for colour in self._colours.values()}) < len(self._colours):
            raise AirSimError(
                "segmentation ids do not change the image. In the Unreal project's rendering "
                'settings, set Custom Depth-Stencil Pass to "Enabled with Stencil".'
            )

    def mask(self, picture: Picture, segment: int) -> np.ndarray:
        (red, green, blue), image = self._colours[segment], picture.segments
        return (image[..., 0] == red) & (image[..., 1] == green) & (image[..., 2] == blue)


def _resample(image: np.ndarray, source: Camera, view: Camera, scale: int) -> np.ndarray:
    """The image on `view`'s pixels, each split `scale` ways. Past its edges, those repeat."""
    if image.shape[:2] == (view.height * scale, view.width * scale) and source.fov == view.fov:
        return image

    def nearest(size: int, source_size: int) -> np.ndarray:
        from_centre = (np.arange(size * scale) + 0.5) / scale - size / 2
        return (source_size / 2 + from_centre * source.focal / view.focal).astype(int)

    rows = image.take(nearest(view.height, source.height), axis=0, mode="clip")
    return rows.take(nearest(view.width, source.width), axis=1, mode="clip")
