import numpy as np
import pytest

from tracking.config.merge import configure
from unreal_blocks.world import DroneState


def command_for(action, heading=0.0, height=3.0, climb_rate=0.0, task="follow"):
    config = configure(task=task, actions="discrete" if isinstance(action, int) else "continuous")
    position, velocity = np.array([[0, 0, -height]]), np.array([[0, 0, -climb_rate]])
    drone = DroneState(position, velocity, np.radians([heading]), np.zeros(1))
    command = config.action_space.to_command(
        config.action_space.to_sticks(np.array([action])), drone
    )
    return [*command.velocity[0], np.degrees(command.yaw_rate[0])]


def test_facing_east_forward_is_east_and_right_is_south():
    assert command_for([0.5, 0.2, -0.5], heading=90) == pytest.approx([-0.6, 1.5, 0, -45])


def test_speeds_are_clipped_together_and_keep_their_direction():
    assert command_for([3.0, 4.0, 7.0]) == pytest.approx([1.8, 2.4, 0, 90])


@pytest.mark.parametrize(
    ("height", "climb_rate", "climb"), [(2.8, 0.5, 0.6 - 0.2), (1.0, 0.0, 2), (9.0, 0.0, -2)]
)
def test_the_height_rule(height, climb_rate, climb):
    down = command_for([0.0, 0.0, 0.0], height=height, climb_rate=climb_rate)[2]

    assert -down == pytest.approx(climb)


@pytest.mark.parametrize(
    ("action", "expected"),
    [(13, [0, 0, 0, 0]), (22, [3, 0, 0, 0]), (12, [0, 0, 0, -45]), (8, [-2.1213, 2.1213, 0, 45])],
)
def test_the_discrete_table(action, expected):
    assert command_for(action) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("action", [-1, 27])
def test_a_discrete_action_outside_the_table_is_refused(action):
    with pytest.raises(ValueError, match="0 to 26"):
        command_for(action)


def test_escape_slides_at_a_held_height_and_never_turns():
    commands = [command_for(action, height=1.4, task="escape") for action in range(5)]
    moves = [(2, 0), (-2, 0), (0, -2), (0, 2), (0, 0)]

    np.testing.assert_allclose(commands, [[*move, -0.3, 0] for move in moves], atol=1e-9)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (4, [1, 0, 0, 0]),
        (0, [1, 0, 0.6, -45]),
        (8, [1, 0, -0.6, 45]),
        ([-9.0, 0.5], [1, 0, -0.3, -90]),
    ],
)
def test_reach_flies_on_and_sets_its_own_height(action, expected):
    assert command_for(action, height=2.5, task="reach") == pytest.approx(expected)
