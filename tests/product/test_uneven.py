"""Scenes with uneven ground, through the commands."""

import csv

import numpy as np
import pytest
from helpers import SCENE_FILE, scene_of, standing
from PIL import Image

import tracking
from tracking.config.merge import configure
from tracking.control.settings import Variety
from tracking.envs.loop import TaskLoop
from tracking.pictures import maps
from tracking.pictures.failures import failure_map
from tracking.pictures.maps import GOAL, GROUND, OVERHEAD, SOLID, kinds_of, outlines
from tracking.pictures.paths import flights_chart
from tracking.tasks.variety import LOW_ENOUGH, vary
from tracking.worlds import open_world
from unreal_blocks.bodies import layout_of
from unreal_blocks.builtin.paints import LEAVES, choose_paints
from unreal_blocks.scene import Goal, Obstacle, Person, save_scene

RAMP = Obstacle("ramp", (40, 10, 2), (20, 0), walkable=True)  # 5%, from x = 0
BLIND = {"perception.reach": 1}  # It sees no ground, and so holds its height above 0.
WALKER = Person(((4, 0), (39, 0)), 1.4, True)
DECK = Obstacle("box", (60, 60, 2), (0, 0), walkable=True)


def saved(scene, folder):
    save_scene(scene, file := folder / "site.toml")
    return file


def first_picture(scene, folder, view, pilot="hover", **options):
    """Its map has 20 pixels to the metre, with the drone at (260, 260)."""
    file, out = saved(scene, folder), folder / "clip.gif"
    tracking.watch(pilot, scenes=file, view=view, size=520, steps=1, out=out, **options)
    with Image.open(out) as clip:
        return np.array(clip.convert("RGB")).astype(int)


def test_steps_csv_counts_heights_from_the_ground(tmp_path):
    file, config = saved(scene_of(RAMP, WALKER), tmp_path), BLIND | {"vehicle": "px4"}
    result = tracking.evaluate("pid", config, scenes=file, steps=40, out=tmp_path / "out")
    with (tmp_path / "out" / "steps.csv").open() as table:
        *_, last = rows = list(csv.DictReader(table))

    assert float(last["ground"]) == pytest.approx(float(last["x"]) / 20, abs=1e-4)
    assert float(last["ground"]) + float(last["height"]) == pytest.approx(3, abs=0.01)
    assert float(last["target_ground"]) == pytest.approx((4 + 14) / 20)
    cruising = np.mean([float(it["pitch"]) for it in rows[-16:]])
    assert cruising == pytest.approx(-2.86, abs=0.3)  # atan(0.35 * 1.4 / 9.81)
    assert result.summary["tilt_deg"] == pytest.approx(
        np.percentile([abs(float(it["pitch"])) for it in rows], 95), abs=0.2
    )


@pytest.mark.parametrize(("steps", "cause"), [(60, None), (100, "off_height")])
def test_a_flights_median_height_must_lie_in_the_band(tmp_path, steps, cause):
    """`pid` stays 3 m above 0, so it is under 2.4 m above the ramp from x = 12, after 34 steps."""
    file, config = saved(scene_of(RAMP, WALKER), tmp_path), BLIND | {"follow.judge_height": True}
    result = tracking.evaluate("pid", config, scenes=file, steps=steps)

    assert (np.median(result.flights[0]["height"]) < 2.4) == bool(cause)
    assert result.causes == [cause]
    assert (result.summary["success"], result.summary["off_height"]) == (not cause, bool(cause))
    assert tracking.evaluate("pid", BLIND, scenes=file, steps=steps).causes == [None]


def test_flying_into_a_hill_is_pictured(tmp_path):
    hill = Obstacle("cone", (20, 20, 6), (12, 0), walkable=True)
    file = saved(scene_of(hill, standing(11, 0)), tmp_path)

    def ahead(observation):
        return np.tile([0.5, 0, 0], (len(observation), 1))

    result = tracking.evaluate(
        ahead, BLIND, scenes=file, steps=60, failures=True, out=tmp_path / "out"
    )

    assert result.causes == ["hit_in_view"]
    assert result.flights[0]["height"][-1] == pytest.approx(0.58, abs=0.15)  # 0.5 / cos(atan(0.6))
    assert len(list((tmp_path / "out" / "failures").iterdir())) == 2


def test_a_goals_height_counts_from_the_ground(tmp_path):
    deck = Obstacle("box", (30, 30, 2), (0, 0), walkable=True)
    file = saved(scene_of(deck, height=1.5, goal=Goal((6, 0))), tmp_path)

    assert tracking.evaluate("blind", task="reach", scenes=file).causes == [None]


def test_a_map_has_contours_and_knows_a_tree_on_a_hill_from_a_roof():
    hill = Obstacle("cone", (20, 20, 2), (0, 0), walkable=True)
    trunk = Obstacle("cylinder", (0.4, 0.4, 4), (0, 0), elevation=2)
    crown = Obstacle("sphere", (3, 3, 3), (0, 0), elevation=5)
    bodies = layout_of(scene_of(hill, trunk, crown)).bodies
    contours = [it for _, shapes in outlines(bodies[:1], 3, 0.5) for it in shapes]

    assert kinds_of(bodies, 3, 0.5) == [GROUND, SOLID, OVERHEAD]
    assert [np.ptp(it[:, 0]) for it in contours] == pytest.approx([20, 15, 10, 5])


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        ('shape = "sphere"\nsize = [9, 9, 9]\nposition = [30, 0]', "sphere cannot be walkable"),
        ('shape = "box"\nsize = [2, 2, 1]\nspeed = 1\nroute = [[9, 9], [9, 20]]', "stand still"),
        ('shape = "cone"\nsize = [4, 4, 30]\nposition = [1, 0]', "inside the ground (obstacle[1])"),
        ('shape = "box"\nsize = [4, 4, 5]\nposition = [0, 2.2]', "inside the ground (obstacle[1])"),
    ],
)
def test_ground_that_cannot_be_is_refused(command, tmp_path, obstacle, words):
    (tmp_path / "site.toml").write_text(f"{SCENE_FILE}\n[[obstacle]]\nwalkable = true\n{obstacle}")
    status, said = command("evaluate", "hover", "--scenes", "site.toml")

    assert status == 2
    assert words in " ".join(said.split())


def test_a_start_inside_a_hill_that_is_not_walkable_says_so(command, tmp_path):
    hill = Obstacle("cone", (60, 60, 9), (3, 0))
    save_scene(scene_of(standing(4, 0), hill), tmp_path / "site.toml")
    status, said = command("evaluate", "hover", "--scenes", "site.toml")

    assert status == 2
    assert "inside obstacle[0], which is not walkable" in " ".join(said.split())


def test_a_clips_map_shows_the_field_of_view_over_raised_ground(tmp_path):
    image = first_picture(scene_of(DECK, standing(4, 0)), tmp_path, "map")
    ahead, behind = image[140, 290], image[380, 290]

    assert behind[0] - ahead[0] > 15  # less red


def test_a_clips_map_shows_a_goal_on_raised_ground(tmp_path):
    scene = scene_of(DECK, height=1.5, goal=Goal((6, 0)))
    image = first_picture(scene, tmp_path, "map", "blind", task="reach")

    assert image[140, 274] == pytest.approx(GOAL, abs=25)


def test_the_chase_view_takes_no_building_on_a_deck_for_a_ceiling(tmp_path):
    building = Obstacle("box", (12, 12, 6), (14, 0), elevation=2)
    without = first_picture(scene_of(DECK, standing(4, 0)), tmp_path, "chase")
    built = first_picture(scene_of(DECK, building, standing(4, 0)), tmp_path, "chase")

    assert (abs(built - without).max(axis=2) > 25).mean() > 0.05


@pytest.mark.parametrize(("elevation", "is_overhead"), [(2, False), (4.5, True)])
def test_only_what_is_overhead_of_its_own_ground_is_a_tree_or_keeps_a_band_low(
    elevation, is_overhead
):
    ball = Obstacle("sphere", (2, 2, 2), (9, 9), elevation=elevation)
    scene, limits = scene_of(DECK, ball, standing(4, 0)), configure("field").limits(50)
    for seed, told in enumerate(limits):
        vary(told, Variety(share=1), scene, seed)
    paints = choose_paints(0, layout_of(scene).clothes, layout_of(scene).bodies)

    assert (limits["low"].max() <= LOW_ENOUGH) == is_overhead
    assert (paints[-1, 0].tolist() in LEAVES.tolist()) == is_overhead


@pytest.mark.parametrize(
    ("ground", "gap", "sectors"),
    [
        (DECK, 2.5, []),
        (Obstacle("box", (20, 4, 6), (0, 4), walkable=True), 1.5, [3]),  # a cliff to the right
    ],
)
def test_the_critic_sees_a_cliff_as_an_obstacle_but_not_the_floor(ground, gap, sectors):
    config = configure({"privileged_terms": ["true_obstacles"]})
    scene = scene_of(ground, standing(4, 0))
    step = TaskLoop(config, open_world(config, 1), lambda _: (scene, 0), privileged=True).reset()

    assert step.gap == pytest.approx([gap])
    assert np.flatnonzero(step.privileged[0] > 0.01).tolist() == sectors


@pytest.mark.parametrize("height", [0.1, 3, 12])
def test_contours_stand_out_from_ground_of_any_height(height):
    kind = maps.ground_kind(height)

    assert np.subtract(kind.colour, maps.edge_of(kind)).min() > 20


def test_figures_of_a_crash_on_a_wide_hill_mark_its_contour_and_give_the_altitude(tmp_path):
    scene = scene_of(Obstacle("cone", (120, 120, 18), (20, 0), walkable=True), standing(14, 0))
    config = configure(BLIND | {"control.height": 14.0})  # above 0; the ground starts at 12 m

    def ahead(observation):
        return np.tile([0.5, 0, 0], (len(observation), 1))

    result = tracking.evaluate(ahead, config, scenes=saved(scene, tmp_path), steps=60)
    (flight,), (cause,) = result.flights, result.causes
    (axes,) = failure_map(flight, scene, config, 20, "site", cause).axes
    gaps = np.hypot(*(axes.patches[-1].get_xy() - (flight["y"][-1], flight["x"][-1])).T)
    chart = flights_chart("", ["site"], [scene], [flight], [cause], config)

    assert gaps.min() < 0.5
    assert chart.axes[2].get_ylabel() == "Altitude (m)"
