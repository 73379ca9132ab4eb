"""A member of a batch flies exactly as it would alone, whatever the others do."""

import gymnasium
import numpy as np
import pytest
from helpers import scene_of, standing, task_of

import tracking
from unreal_blocks.scene import Obstacle

SIZE = 6  # enough for the kernels to use several threads
WILD = ["wild", {"scenes.levels": ["crowd", "park", "indoor"], "variety.share": 0.5}]
DETECTOR = {"sensor": {"misses": 0.2, "jitter": 0.05, "false_boxes": 0.5, "delay": 2}}
MOVING = {"scenes.levels": ["moving"], "control.safety_filter": True}
MIXED = {"scenes.levels": ["crowd", "clutter"]}  # Only the people of a crowd get colours.
CASES = {
    "moving things": ("Escape", [MOVING]),
    "wild": ("Follow", WILD),
    "noisy": ("Follow", [*WILD, {"noisy": 0.5}]),
    "a detector, and people alone beside crowds": ("Follow", [MIXED, DETECTOR]),
    "pixels": ("Follow", [MIXED, {"observation": "pixels", "control.safety_filter": True}]),
}


def rows(observation, member):
    parts = observation.values() if isinstance(observation, dict) else [observation]
    return [part[member] for part in parts]


def perceived(env, member):
    seen = env.unwrapped.task.perception
    movers = seen.movers[member, : seen.motions["mover_count"][member]]
    return [seen.tracks[member].tobytes(), movers["place"], movers["velocity"]]


@pytest.mark.parametrize("seconds", [0.05, 0.1, 0.15, 0.25])
@pytest.mark.parametrize("case", CASES)
def test_a_member_among_staggered_resets_flies_as_it_does_alone(case, seconds):
    name, config = CASES[case]
    config = [*config, {"control.step_seconds": seconds, "scenes.training": 12}]
    batch, *alone = (
        gymnasium.make_vec(f"TrackingDrone/{name}-v0", size, config=config, steps=31)
        for size in (SIZE, *[1] * SIZE)
    )
    batch.reset(seed=0), batch.action_space.seed(0)
    for member, env in enumerate(alone):
        env.reset(seed=member)

    for step in range(70):
        if step < 3 * SIZE and step % 3 == 1:  # From here on their episodes also end in turn.
            batch.reset(options={"reset_mask": np.arange(SIZE) == step // 3})
            alone[step // 3].reset()
        actions = batch.action_space.sample()
        observations, rewards, *_ = batch.step(actions)
        for member, env in enumerate(alone):
            observation, reward, *_ = env.step(actions[member, None])

            np.testing.assert_equal(perceived(batch, member), perceived(env, 0))
            np.testing.assert_equal(rows(observations, member), rows(observation, 0))
            assert rewards[member] == pytest.approx(reward[0])  # BLAS rounds by the batch's size.


@pytest.mark.parametrize("seconds", [0.05, 0.1, 0.25])
def test_a_van_is_seen_to_move_though_another_member_restarts_at_every_step(seconds):
    van = Obstacle("box", (5, 2, 3), heading=90, route=((6, -7), (6, 40)), speed=2.5)
    scene = scene_of(standing(12, 6), van)
    settings = {"control.step_seconds": seconds, "control.safety_filter": True}
    task = task_of(scene, scene, **settings)
    task.reset()
    for _ in range(round(2 / seconds)):
        task.step(np.zeros((2, 3)))
        task.reset(np.array([False, True]))

    things = task.perception.movers[0, : task.perception.motions["thing_count"][0]]
    assert len(things) > 3
    assert np.median(abs(things["velocity"] - 2.5j)) < 0.8


def test_frames_that_were_handed_out_never_change():
    settings = {"control.step_seconds": 0.1, "control.safety_filter": True}
    task = task_of(*[scene_of(standing(4, 0))] * 2, **settings)
    first = task.reset().frames
    depth = first.depth.copy()
    for _ in range(4):
        task.step(np.ones((2, 3)))
        task.reset(np.array([False, True]))

    np.testing.assert_equal(first.depth, depth)


@pytest.mark.parametrize("pilot", ["pid", "planner"])
def test_a_scripted_pilot_flies_a_member_as_it_would_alone(pilot):
    settings = [*WILD, {"control.step_seconds": 0.1, "scenes.training": 12}]

    def places(size, seed):
        policy = tracking.load(pilot, settings, steps=40)
        env = gymnasium.make_vec("TrackingDrone/Follow-v0", size, config=policy.config)
        policy.attach(env)
        observation, _ = env.reset(seed=seed)
        for step in range(60):
            observation, *_ = env.step(policy.act(observation))
            if size > 1 and step % 7 == 0:
                observation, _ = env.reset(options={"reset_mask": np.arange(size) == 0})
        return env.unwrapped.task.perception.drones["position"]

    np.testing.assert_equal(places(SIZE, 0)[-1], places(1, SIZE - 1)[0])
