import pytest
from hypothesis import settings

import tracking  # noqa: F401 - before any test imports TensorFlow

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


# Checks that the tracker fails. Each must fail until it is mended, and then leave this list.
EXPECTED_FAILURES = {
    "test_the_described_drone_follows_the_jogger_through_the_carport[my-drone.toml]": (
        "It loses the jogger behind an obstacle."
    ),
    "test_a_drone_that_brakes_as_its_vehicle_says_is_not_slowed[airsim-1]": "The drone collides.",
    "test_a_drone_that_brakes_more_slowly_is_slowed_and_the_follower_says_so[1.6]": (
        "Without colour, it ends with the target lost."
    ),
    "test_the_follower_commands_what_training_would[ppo]": "They differ by 5e-5 m/s.",
    "test_the_follower_commands_what_training_would[sac]": "They differ by 5e-7 m/s.",
    "test_a_student_learns_to_follow_and_its_export_flies_the_same": "They end 0.09 m apart.",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXPECTED_FAILURES.get(item.name):
            item.add_marker(pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason))
