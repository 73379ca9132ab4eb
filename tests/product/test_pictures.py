"""What clips, maps and charts show."""

import json

import cv2
import numpy as np
import pytest
from helpers import TINY, box, scene_of, standing
from PIL import Image

import tracking
from tracking.pictures import maps
from tracking.pictures.failures import failure_map
from tracking.pictures.plots import training_curves
from unreal_blocks.bodies import layout_of
from unreal_blocks.scene import Obstacle, Person, save_scene

RED = {"shirt": "#ff0000", "trousers": "#ff0000"}
VAN = Obstacle("box", (5, 2, 2.6), heading=90, route=((0, -8), (0, 40)), speed=3)
ROOF = box(6, 0, 4, 30, 2, elevation=2.2)


@pytest.fixture
def site(tmp_path):
    def saved(*things):
        save_scene(scene_of(*things), tmp_path / "site.toml")
        return tmp_path / "site.toml"

    return saved


def first_frame(path):
    return np.array(Image.open(path).convert("RGB")).astype(int)


def near(image, colour):
    return abs(image - colour).max(axis=2) < 25


@pytest.mark.parametrize("wall", [[], [box(-2, 0, 0.3, 20)]])
def test_the_chase_view_shows_drone_and_person_even_from_behind_a_wall(site, tmp_path, wall):
    scenes = site(Person(((4, 0),), target=True, **RED), *wall)
    clip = tracking.watch(
        "hover", scenes=scenes, view="Chase", size=239, steps=1, out=tmp_path / "a.gif"
    )
    red, green, blue = np.moveaxis(image := first_frame(clip), 2, 0)

    assert image.shape == (240, 320, 3)
    assert (red > green + 80).sum() > 150  # the person
    assert (blue > red + 95)[60:].sum() > 40  # the drone, below the sky


def test_the_map_is_to_scale_and_tells_its_kinds_apart(site, tmp_path):
    things = standing(4, 0), standing(0, -6.5, False), box(-3, 6.5, 2, 2), box(9, 0, 2, 2, 1)
    clip = tracking.watch(
        "hover", scenes=site(*things), view="map", size=520, steps=1, out=tmp_path / "a.gif"
    )
    image = first_frame(clip)  # 20 pixels to the metre, with the drone in the middle

    for (north, east), colour in {
        (4, 0): maps.TARGET,
        (0, -6.5): maps.BYSTANDER.colour,
        (-3, 6.5): maps.SOLID.colour,
        (9, 0): maps.LOW.colour,
    }.items():
        assert near(image, colour)[int(260 - 20 * north), int(260 + 20 * east)]
    assert near(image[400:470, :200], maps.INK).sum(axis=1).max() == pytest.approx(100, abs=6)


@pytest.mark.parametrize(
    ("thing", "height", "kind"),
    [
        (VAN, 3, maps.MOVING),
        (box(9, 0, 1, 1, 2.6), 3, maps.SOLID),  # The drone's underside is at 2.5 m.
        (box(9, 0, 1, 1, 2.3), 3, maps.LOW),
        (ROOF, 3, maps.OVERHEAD),
        (ROOF, 1.2, maps.OVERHEAD),
    ],
)
def test_each_body_has_its_kind(thing, height, kind):
    assert maps.kinds_of(layout_of(scene_of(thing)).bodies, height, 0.5) == [kind]


@pytest.mark.parametrize(
    ("pilot", "things", "cause", "words"),
    [
        ("hover", [standing(4, 0), VAN], "hit_out_of_view", "obstacle[0]: a moving box"),
        ("pid", [Person(((3, 0), (60, 0)), 1.5, True), ROOF], "held_up", "from 2.2 to 4.2 m up"),
    ],
)
def test_a_failures_map_names_the_scene_and_the_thing(site, pilot, things, cause, words):
    policy = tracking.load(pilot, {"control.safety_filter": True}, scenes=site(*things))
    result = tracking.evaluate(policy)
    figure = failure_map(result.flights[0], scene_of(*things), policy.config, 32, "$a^$", cause)
    figure.draw_without_rendering()

    assert result.causes == [cause]
    assert figure.axes[0].get_title().startswith("$a^$")
    assert words in figure.axes[0].get_title()


def test_the_flights_chart_has_the_first_failure_and_its_distance(tmp_path):
    for name in "abcd":
        target = Person(((4, 0), (4, 30)), 1, True) if name == "d" else standing(4, 0)
        save_scene(scene_of(target), tmp_path / f"{name}.toml")
    axes = tracking.evaluate("hover", scenes=tmp_path, steps=60).chart("flights").axes
    times, distances = axes[5].lines[0].get_data()

    assert [it.get_title() for it in axes[:3]] == [
        "a: success",
        "b: success",
        "d: lost out of view",
    ]
    assert distances == pytest.approx(np.hypot(4, times))
    assert axes[8].lines[0].get_ydata() == pytest.approx(3)


def test_figures_of_another_kind_replace_ours_and_not_the_users(command, site, tmp_path):
    line = "evaluate", "hover", "--scenes", site(standing(4, 0), VAN), "--failures", "--out", "out"
    command(*line, "--figures", "PDF")
    assert (tmp_path / "out/flights.pdf").read_bytes().startswith(b"%PDF")
    (tmp_path / "out/reward.png").write_text("mine")
    command(*line, "--figures", "svg")

    assert {it.name for it in (tmp_path / "out").rglob("*.*")} == {
        *("summary.json", "steps.csv", "reward.svg", "flights.svg", "reward.png"),
        *("000-hit_out_of_view.svg", "000-hit_out_of_view.gif", ".evaluation-files.json"),
    }
    assert json.loads((tmp_path / "out/summary.json").read_text())["figures"] == "svg"


def test_the_log_has_each_reward_term_and_plot_shows_them(command, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    run = tracking.train(tmp_path / "tiny.toml", out=tmp_path / "run", progress=False)
    log, figure = run.read_log(), training_curves([run], ["success", "terms"])
    terms = [name for name in log if name.startswith("term_")]

    assert log["term_task"] == pytest.approx(log["reward_mean"] - log["length_mean"], abs=1e-3)
    assert sum(map(log.get, terms)) == pytest.approx(log["trained_reward_mean"], abs=1e-3)
    assert [it.lines[0].get_ydata().tolist() for it in figure.axes] == [
        log[name].tolist() for name in ("success", *terms)
    ]
    assert command("plot", "run", "--show", "terms", "--out", "a.png")[0] == 0
    assert cv2.imread("a.png").shape[1] == 1440
    assert "no 'luck'. Choose from reward, terms" in command("plot", "run", "--show", "luck")[1]
