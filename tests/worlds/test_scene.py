from pathlib import Path

import numpy as np
import pytest
from helpers import SCENE_FILE, box, scene_of

from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Person, load_scene, save_scene, scene_files

EXPECTED = scene_of(Person(((4, 0), (12, 0), (12, 8)), 1.4, True), box(8, 3, 6, 0.4, 3, heading=30))
POST = '[[obstacle]]\nshape = "box"\nposition = [50, 50]\nsize = [1, 1, 1]\n'


@pytest.mark.parametrize(
    "content",
    [
        SCENE_FILE,
        "\ufeff" + SCENE_FILE,
        SCENE_FILE.replace("\n", "\r\n"),
        SCENE_FILE.replace("box", "BOX"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    path = tmp_path / "ma scène [1].TOML"
    path.write_bytes(content.encode())

    assert [load_scene(file) for file in scene_files(tmp_path)] == [EXPECTED]


def test_a_saved_scene_loads_the_same(tmp_path):
    scene = draw_scene("crowd")
    save_scene(scene, tmp_path / "crowd.toml")

    assert load_scene(tmp_path / "crowd.toml") == scene


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("heading = 30", "haeding = 30", "obstacle[0].haeding: unknown key. Did you mean heading?"),
        (
            "[drone]",
            "[wind]\n[drone]",
            "wind: unknown key. The keys are drone, person, obstacle, goal.",
        ),
        ("heading = 30", "heading = nan", "obstacle[0].heading: Expected"),
        ("[12, 8]", "[12, inf]", "person[0].route[2][1]: Expected"),
        (
            "speed = 1.4",
            "speed = -1",
            "person[0].speed: Expected `float` >= 0.0, found -1. Give m/s",
        ),
        (
            "speed = 1.4",
            'speed = 1.4\nshirt = "red"',
            "person[0].shirt: Not valid, found 'red'. Give a colour",
        ),
        (
            "[8, 3]",
            "[8]",
            "obstacle[0].position: Expected `array` of length 2, got 1. Give [north, east] in m",
        ),
        ("speed = 1.4", "", "person[0]: a route needs a speed"),
        (
            "[6, 0.4, 3]",
            "[6, -0.4, 3]",
            "obstacle[0].size[1]: Expected `float` >= 0.001, found -0.4",
        ),
        ("[8, 3]", "[8, nan]", "obstacle[0].position[1]: Expected"),
        ("position = [8, 3]", "", "obstacle[0]: give either a position, or a route and a speed"),
        ('"box"', '"cube"', "obstacle[0].shape: Expected one of box, cone, cylinder, ramp, sphere"),
        ('"box"', '"cone"', "obstacle[0]: the size of a cone is [diameter, diameter, height]"),
        (
            "[[obstacle]]",
            "[[person]]\ntarget = true\nroute = [[1, 1]]\n[[obstacle]]",
            "person.target",
        ),
        ("format = 1", "format = 2", "format: 2 is newer than this version reads"),
        ("format = 1", "", "format: a scene file starts with"),
        ("1.4", "1,4", "not valid TOML"),
        ("position = [0, 0]", "", "drone: Object missing required field `position`"),
    ],
)
def test_a_bad_scene_names_the_file_and_the_key(tmp_path, old, new, message):
    path = tmp_path / "bad.toml"
    path.write_text(SCENE_FILE.replace(old, new))

    with pytest.raises(InputError) as error:
        load_scene(path)
    assert str(error.value).startswith(f"{path}: {message}")


def test_limits_of_size(tmp_path):
    path = tmp_path / "big.toml"
    path.write_text(SCENE_FILE + POST * 9_998)
    assert len(load_scene(path).obstacles) == 9_999

    path.write_text(SCENE_FILE + POST * 9_999)
    with pytest.raises(InputError, match="10,001 objects, over the limit of 10,000"):
        load_scene(path)

    path.write_text(SCENE_FILE + "#" * 10_000_000)
    with pytest.raises(InputError, match="10 MB"):
        load_scene(path)


def test_other_encodings_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"no \.toml file"):
        scene_files(tmp_path)

    (tmp_path / "wide.toml").write_text(SCENE_FILE, encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_scene(tmp_path / "wide.toml")


def test_a_scene_of_numpys_numbers_is_saved(tmp_path):
    route = np.array([[1.5, 2], [3, 4]], np.float32)
    save_scene(scene_of(Person(route, np.float64(1.25)), at=(np.int64(7), 0)), tmp_path / "a.toml")

    assert load_scene(tmp_path / "a.toml") == scene_of(Person(((1.5, 2), (3, 4)), 1.25), at=(7, 0))


def test_a_scene_that_cannot_be_saved_leaves_the_old_file(tmp_path, monkeypatch):
    def run_out_of_space(path, text, encoding):
        path.write_bytes(text[:9].encode())
        raise OSError("No space left")

    (file := tmp_path / "a.toml").write_text(SCENE_FILE)
    with pytest.raises(InputError, match=r"drone\.position"):
        save_scene(scene_of(at=(np.nan, 0)), file)
    monkeypatch.setattr(Path, "write_text", run_out_of_space)
    with pytest.raises(OSError, match="No space"):
        save_scene(scene_of(), file)

    assert [it.read_text() for it in tmp_path.iterdir()] == [SCENE_FILE]
