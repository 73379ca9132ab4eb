import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import box, scene_of, standing, task_of, world_of

import tracking
from agents.framework import tf
from agents.settings import DQNSettings
from agents.storage.replay import Replay
from tracking.config.checks import check_trainable
from tracking.config.merge import configure
from tracking.perception.images import pixels
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene

# isort: split
from tf_agents.environments.utils import validate_py_environment
from tf_agents.networks.q_network import QNetwork
from tf_agents.specs import tensor_spec

FEW = {"observation": "pixels", "pixels.frames": 4, "scenes.training": 6, "follow.steps": 7}


def test_a_cell_shows_its_nearest_pixel_and_any_person():
    frames, _ = world_of(draw_scene("dense"), draw_scene("crowd")).sense()
    frames.depth[:, ::2, ::5] = 0  # no return
    depth, people = pixels.depth_and_people(frames, configure())
    known = np.where(frames.depth > 0, frames.depth, np.inf)
    nearest = known.reshape(2, 28, 3, 28, 3).min(axis=(2, 4))

    assert depth == pytest.approx(254 * (1 - np.minimum(nearest / 12, 1)), abs=0.51)
    assert (people == frames.people.reshape(2, 28, 3, 28, 3).any(axis=(2, 4))).all()
    assert people.any()


def test_the_box_goes_from_minus_one_to_one():
    boxes = np.array([[0, 21, 63, 84], [0, 0, 0, 0]])

    assert pixels.corners(boxes, Camera(), Camera()).tolist() == [[-1, -0.5, 0.5, 1], [0] * 4]


def test_a_wider_finer_camera_gives_the_same_observation():
    scene, config = scene_of(standing(4, 1), box(6, -2, 1, 2)), configure()
    seen = []
    for camera in Camera(), Camera(420, 400, fov=110):
        frames, truth = world_of(scene, camera=camera).sense()
        depth, _ = pixels.depth_and_people(frames, config)
        seen.append((depth.astype(int), pixels.corners(truth.target_box, camera, config.camera)))

    assert np.percentile(abs(seen[0][0] - seen[1][0]), 90) <= 5
    assert seen[0][1] == pytest.approx(seen[1][1], abs=0.04)


def test_frames_move_down_the_stack_and_no_episode_sees_the_one_before():
    task = task_of(draw_scene("clutter"), observation="pixels", steps=3, pixels={"frames": 4})
    seen = [task.reset().observation] + [task.step([[1, 0, 1]]).observation for _ in range(4)]
    newest = [it["depth"][0, -1] for it in seen]

    np.testing.assert_equal(seen[2]["depth"][0], [newest[0], newest[0], newest[1], newest[2]])
    np.testing.assert_equal(seen[4], seen[0])
    assert not np.array_equal(newest[1], newest[2])


@pytest.mark.parametrize("capacity", [1000, 45])
def test_replay_rebuilds_every_stack_from_single_frames(capacity):
    env = tracking.make_env(config=FEW, batch_size=3, actions="discrete")
    spec, settings = tensor_spec.from_spec(env.observation_spec()), DQNSettings(replay=capacity)
    replay, step, given = Replay(spec, settings, history=4), env.reset(), []
    for row in range(40):
        replay.add(step, np.arange(3 * row, 3 * row + 3))  # The action names the step.
        given.append(step.observation)
        step = env.step(np.array([26, 4, 13]))
    (reopened := Replay(spec, settings, history=4)).set_state(replay.state())

    for each in replay, reopened:
        start, (names, *_), end = each.sample((4, 100), np.random.default_rng(0))
        ends = names + np.where(end.is_last(), 0, 9)
        for name in spec:
            truth = np.concatenate([it[name] for it in given])
            assert (start.observation[name] == truth[names]).all()
            assert (end.observation[name] == truth[ends])[~end.is_last()].all()


def test_100_000_steps_of_four_whole_frames_take_under_a_gigabyte():
    env = tracking.make_env(config=[FEW, {"pixels.size": 84}], batch_size=4, actions="discrete")
    replay = Replay(tensor_spec.from_spec(env.observation_spec()), DQNSettings(replay=100), 4)
    step = env.reset()
    for _ in range(25):
        replay.add(step, np.zeros(4, np.int32))

    assert step.observation["depth"].shape == (4, 4, 84, 84)
    assert 1000 * sum(store.nbytes for store in replay.state().values()) < 0.8e9


def test_the_stock_tools_take_it():
    env = tracking.make_env(config=FEW, actions="discrete")
    validate_py_environment(env, episodes=2)
    specs = map(tensor_spec.from_spec, (env.observation_spec()["depth"], env.action_spec()))
    assert QNetwork(*specs).create_variables().dtype == tf.float32

    check_env(gymnasium.make("TrackingDrone/Follow-v0", config=FEW).unwrapped)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"pixels.size": 8}, "ppo.convolutions"),
        ({"pixels.size": 512, "ppo.minibatch": 2}, "ppo.rollout"),
        ({"pixels.size": 84, "agent": "dqn", "dqn.replay": 10_000_000}, "dqn.replay"),
    ],
)
def test_sizes_that_cannot_work_are_refused(changes, key):
    with pytest.raises(InputError, match=key):
        check_trainable(configure(changes, observation="pixels"))
