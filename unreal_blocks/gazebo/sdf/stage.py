"""A whole world: the physics, the light, the scenery, and the drone with its cameras."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from unreal_blocks.bodies import layout_of, start_of
from unreal_blocks.builtin.paints import Wardrobe, choose_paints
from unreal_blocks.builtin.shade import HORIZON, TO_SUN
from unreal_blocks.camera import Camera
from unreal_blocks.gazebo.sdf.elements import FLIP, fixed_model, material, system, tag
from unreal_blocks.gazebo.sdf.quadcopter import quadcopter
from unreal_blocks.gazebo.sdf.scenery import WEDGE, WEDGE_FILE, scenery
from unreal_blocks.scene import Scene
from unreal_blocks.vehicle import GRAVITY, Vehicle
from unreal_blocks.world import MAX_DEPTH

LONGEST_TICK = 10  # ms
HAIR = 4e-7  # ms. Gazebo cuts a camera's period to whole ms in one place, and to ns in another.
NEAREST = 0.02  # m that a camera sees
AMBIENT, SUNLIGHT = 0.9, 0.7


def start_pose(scene: Scene) -> list[float]:
    """The drone's place (m), roll, pitch and yaw (rad), in Gazebo's axes."""
    return [*(FLIP * start_of(scene)).tolist(), 0.0, 0.0, -math.radians(scene.drone.heading)]


class Stage(NamedTuple):
    """What all of a world's episodes share."""

    camera: Camera
    colour_scale: int  # times the camera's width and height
    vehicle: Vehicle
    wardrobe: Wardrobe
    step: int  # ms. Gazebo's cameras keep time in whole ones.

    @property
    def tick(self) -> int:
        """ms."""
        return next(it for it in range(LONGEST_TICK, 0, -1) if self.step % it == 0)

    @property
    def ticks(self) -> int:
        return self.step // self.tick

    @property
    def topics(self) -> list[str]:
        """Of the depth, the segmentation and the colour."""
        colour = "/rgbd/image" if self.colour_scale == 1 else "/colour"
        return ["/rgbd/depth_image", "/segmentation/labels_map", colour]

    def files(self, scene: Scene, seed: int) -> dict[str, str]:
        """Each one's text, by its name."""
        layout, start = layout_of(scene), start_pose(scene)
        paints = choose_paints(seed, layout.clothes, layout.bodies, self.wardrobe)
        world = self._empty_world()
        world.extend(scenery(layout, paints, (start[0], start[1])))
        world.append(quadcopter(self.vehicle, start, self._cameras() if self.camera.bolted else []))
        if not self.camera.bolted:
            world.append(fixed_model("gimbal", start, self._cameras()))
        (root := Element("sdf", version="1.11")).append(world)
        return {"world.sdf": tostring(root, "unicode"), WEDGE_FILE: WEDGE}

    def _empty_world(self) -> Element:
        sun = {"diffuse": [*[SUNLIGHT] * 3, 1], "direction": -FLIP * TO_SUN}
        sky = {"ambient": [*[AMBIENT] * 3, 1], "background": material(HORIZON)["diffuse"]}
        return tag(
            "world",
            tag(
                "physics",
                name="flight",
                type="dart",
                max_step_size=self.tick / 1e3,
                real_time_factor=0,
            ),
            system("physics", "Physics"),
            system("contact", "Contact"),
            system("sensors", "Sensors", render_engine="ogre2"),
            tag("gz:policies", include_server_config_plugins=0),  # They serve only its window.
            tag("light", name="sun", type="directional", **sun),
            name="scene",
            gravity=(0, 0, -GRAVITY),
            scene=sky | {"shadows": 0, "grid": 0},
        )

    def _cameras(self) -> list[Element]:
        sensors = [
            self._camera("rgbd", "rgbd_camera", 1),
            self._camera("segmentation", "segmentation", 1, segmentation_type="semantic"),
        ]
        if self.colour_scale > 1:
            sensors.append(self._camera("colour", "camera", self.colour_scale))
        return sensors

    def _camera(self, name: str, kind: str, scale: int, **more: str) -> Element:
        camera = self.camera
        lens = {
            "horizontal_fov": math.radians(camera.fov),
            "image": {"width": scale * camera.width, "height": scale * camera.height},
            "clip": {"near": NEAREST, "far": MAX_DEPTH},
        }
        return tag(
            "sensor",
            name=name,
            type=kind,
            topic=name,
            pose=(camera.offset * camera.bolted, 0, 0, 0, -math.radians(camera.pitch), 0),
            update_rate=1e3 / (self.step + HAIR),
            camera=lens | more,
        )
