import numpy as np
import pytest

from unreal_blocks.bodies import distance_to, layout_of, touched_at_start
from unreal_blocks.levels import draw_scenes


def way(scene, seconds):
    """The target's places, as north + i * east."""
    bodies = [layout_of(scene).bodies_at(time)[0] for time in seconds]
    return np.array([complex(it["x"], it["y"]) for it in bodies])


@pytest.mark.parametrize("level", ["jog", "hide", "park", "indoor"])
def test_the_drone_starts_clear_behind_a_target_who_keeps_clear(level):
    for scene in draw_scenes([level], 8, "test"):
        start, soon = way(scene, [0, 0.3])
        behind = start - complex(*scene.drone.position)
        obstacles = layout_of(scene).bodies[1:]

        assert not touched_at_start(scene, radius=0.9)
        assert 2.98 < abs(behind) < 5.02
        assert abs(np.angle(behind / (soon - start), deg=True)) < 75
        for place in way(scene, np.arange(0, 125, 4.1)):
            assert min(distance_to(it, (place.real, place.imag, -1.0)) for it in obstacles) > 0.6


@pytest.mark.parametrize(("level", "fastest"), [("jog", 4.5), ("hide", 4.0)])
def test_a_runner_changes_pace_within_the_limits_and_sometimes_stops(level, fastest):
    routes = [np.array(it.target.route) @ (1, 1j) for it in draw_scenes([level], 12, "test")]
    speeds = 2 * abs(np.diff(routes))

    assert fastest - 0.3 < speeds.max() < fastest + 0.05
    assert 0.02 < (speeds < 0.1).mean() < 0.12
    assert np.median(speeds) > 2.2
    assert np.percentile(2 * abs(np.diff(speeds)), 90) < 2.6  # A turn shortens some strides.


@pytest.mark.parametrize("level", ["park", "indoor"])
def test_the_walker_passes_under_things_that_a_drone_at_3_m_would_hit(level):
    for scene in draw_scenes([level], 4, "test"):
        places, obstacles = way(scene, np.arange(0, 125, 0.7)), layout_of(scene).bodies[1:]
        gaps = [distance_to(it, (at.real, at.imag, -3.0)) for at in places for it in obstacles]

        assert min(gaps) < 0.2


def test_indoors_the_walker_never_goes_straight_back():
    for scene in draw_scenes(["indoor"], 4, "test"):
        lintels = np.array([it.position for it in scene.obstacles[:-1] if it.elevation]) @ (1, 1j)
        walls = [
            sorted(
                {
                    it.position[axis]
                    for it in scene.obstacles
                    if it.heading == 90 - 90 * axis and it.size[2] == 4
                }
            )
            for axis in (0, 1)
        ]
        places = way(scene, np.arange(0, 120, 0.5))
        rooms = 4 * np.digitize(places.real, walls[0]) + np.digitize(places.imag, walls[1])
        visited = rooms[np.diff(rooms, prepend=-1) != 0]

        assert len(lintels) == 12
        assert len(visited) > 6
        assert (visited[2:] != visited[:-2]).all()
