"""Teachers, memory outside training, and the hooks for research."""

import json

import gymnasium
import numpy as np
import onnxruntime
import pytest
from helpers import command as order
from helpers import scene_of, standing, task_of, world_of

import tracking
from tracking.config.schema import in_effect
from tracking.envs.scenes import evaluation_scene
from tracking.pilots.teacher import Teacher, load_teacher
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import save_scene

SMALL = {"scenes": {"training": 20, "validation": 2}, "training.batch_size": 64}


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    """With memory, on pixels, taught by `pretrained`; and its export."""
    folder = tmp_path_factory.mktemp("student")
    settings = [SMALL, {"training.epoch_steps": 8192, "ppo.imitation": 1, "follow.steps": 60}]
    options = {"observation": "pixels", "level": "open", "teacher": "pretrained", "epochs": 3}
    run = tracking.train(settings, out=folder / "run", **options)
    return run, tracking.export(run, out=folder / "export")


def test_a_student_learns_to_follow_and_its_export_flies_the_same(student):
    run, export = (tracking.evaluate(it, episodes=10) for it in student)
    hover = tracking.evaluate("hover", level="open", steps=60, episodes=10)

    assert run.summary["reward_percent"] > hover.summary["reward_percent"] + 40
    assert export.flights[0]["x"] == pytest.approx(run.flights[0]["x"], abs=0.05)


def test_dqn_on_pixels_resumes_with_its_memory_and_its_export_flies_the_same(tmp_path):
    settings = [SMALL, {"training.epoch_steps": 2048, "dqn.warm_up": 1024, "follow.steps": 20}]
    run = tracking.train(settings, agent="dqn", observation="pixels", epochs=1, out=tmp_path / "a")
    tracking.train(out=run.folder, resume=True, epochs=2)
    tracking.train([settings, {"dqn.auxiliary": 0}], start_from=run, epochs=1, out=tmp_path / "b")
    export = tracking.export(run, out=tmp_path / "export")
    own, exported = (tracking.evaluate(it, episodes=3).flights for it in (run, export))

    assert json.loads((export / "policy.json").read_text())["inputs"]["state"]["shape"][-1] == 64
    assert np.concatenate(exported)["x"] == pytest.approx(np.concatenate(own)["x"], abs=0.05)


def test_an_export_has_its_state_and_nothing_of_its_training(student):
    text = (student[1] / "policy.json").read_text()
    description = json.loads(text)

    assert description["inputs"]["state"]["shape"] == description["outputs"]["next_state"]["shape"]
    assert len(description["largest_error"]) == 4
    assert not any(word in text for word in ("teacher", "privileged", "true_obstacles"))


def test_onnx_carries_the_state_through_episodes_that_start_at_different_times(student):
    policy = tracking.load(student[0])
    env = tracking.make_env(config=[policy.config, {"follow.steps": 9}], batch_size=2)
    session = onnxruntime.InferenceSession(student[1] / "policy.onnx")
    state = np.zeros((2, session.get_inputs()[-1].shape[1]), np.float32)
    policy.attach(env)
    step, effect = env.reset(), 0
    for _ in range(30):
        state[step.is_first()] = 0
        forgetful = session.run(["action"], {**step.observation, "state": 0 * state})[0]
        action, state = session.run(["action", "next_state"], {**step.observation, "state": state})
        effect = max(effect, abs(action - forgetful).max())

        assert policy.act(step.observation) == pytest.approx(action, abs=1e-4)
        step = env.step(action)
    assert effect > 0.01


def test_follower_remembers_as_evaluate_does(student):
    flight = tracking.evaluate(student[1], episodes=1, steps=20).flights[0]
    world = world_of(evaluation_scene(tracking.load(student[1]).config, 0))
    follower = tracking.Follower(student[1], world.sense()[1].target_box[0])
    for _ in range(20):
        frames = world.sense()[0].arrays()
        world.step(order(*follower.step(**{name: it[0] for name, it in frames.items()})))

    assert world.sense()[0].drone.position[0, :2] == pytest.approx(
        (flight["x"][-1], flight["y"][-1]), abs=0.05
    )


@pytest.mark.parametrize(("actions", "expected"), [("continuous", [1, 0, 0]), ("discrete", 22)])
def test_a_teacher_speaks_in_the_students_actions(actions, expected):
    """The target stands far ahead: full speed forward."""
    task = task_of(scene_of(standing(9, 0)), observation="pixels", actions=actions, teacher="pid")
    advice = Teacher(load_teacher(task.config, False), task).advise(task.reset())

    assert advice[0] == pytest.approx(expected, abs=0.05)


def test_a_run_needs_its_teacher_only_until_the_handover(command, tmp_path):
    tiny = "training.epoch_steps=1024 training.batch_size=32 scenes.training=8 scenes.validation=1"
    tiny = [f"--set={change}" for change in [*tiny.split(), "follow.steps=20"]]

    assert command("train", "--teacher", "planner", "--epochs", 1, *tiny, "--out", "a")[0] == 0
    assert command("train", "--resume", "--epochs", 3, "--teacher", "gone", "--out", "a")[0] == 0
    assert tracking.configure("a/config.toml").ppo.imitation == pytest.approx(0.1)
    assert command("train", "--from", "a", "--epochs", 1, *tiny, "--out", "b")[0] == 0
    assert 'teacher = ""' in (tmp_path / "b/config.toml").read_text()
    assert "keeps it" in command("train", "--resume", "--teacher", "pid", "--out", "b")[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--teacher nobody", "teacher: nobody: is not a run"),
        ("--teacher planner --agent dqn", "only PPO"),
        ("--teacher pretrained --task reach", "trained for follow"),
        ("--teacher oracle --task reach", "plans whole flights"),
        ("--teacher pretrained --set control.max_speed=8", "teacher: control.max_speed"),
        ('--set privileged_terms=["depth"]', "depth is no vector"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused_before_there_is_a_run(
    command, tmp_path, options, words
):
    status, printed = command("train", *options.split(), "--out", "run")

    assert (status, words in printed) == (2, True), printed
    assert not (tmp_path / "run").exists()


def test_the_planner_flies_in_your_own_loop_through_restarts():
    planner = tracking.load("planner", [SMALL, {"follow.steps": 60}], level="dense")
    env = gymnasium.make_vec("TrackingDrone/Follow-v0", 8, config=planner.config)
    observation, rewards = env.reset(seed=0)[0], []
    with pytest.raises(InputError, match="attach"):
        planner.act(observation)
    planner.attach(env)
    planner.reset()
    for _ in range(2 * 61):
        observation, _, failed, _, info = env.step(planner.act(observation))
        rewards.append(info["unshaped_reward"])
        assert not failed.any()

    assert np.mean(rewards[61:]) > 0.85
    with pytest.raises(InputError, match=r"another control\.safety_filter"):
        planner.attach(gymnasium.make("TrackingDrone/Follow-v0", config=SMALL))
    with pytest.raises(InputError, match=r"another control\.max_speed"):
        planner.attach(tracking.make_env(config=[planner.config, {"control.max_speed": 8}]))


def test_gymnasiums_info_has_the_frames_and_the_truth_on_request(tmp_path):
    save_scene(scene_of(standing(5, 1)), path := tmp_path / "scene.toml")
    plain = gymnasium.make("TrackingDrone/Follow-v0", scenes=path)
    full = gymnasium.make("TrackingDrone/Follow-v0", scenes=path, frames=True, truth=True)
    full.reset(seed=0)
    info = full.step(np.zeros(3, np.float32))[4]
    left, top, right, bottom = info["truth"]["target_box"]

    assert plain.reset()[1].keys() == {"unshaped_reward", "is_success"}
    assert info["truth"]["people"].tolist() == [[5, 1]]
    assert info["frames"]["people"][top:bottom, left:right].sum() == info["truth"]["target_pixels"]
    assert info["frames"]["depth"][info["frames"]["people"]].mean() == pytest.approx(4.9, abs=0.3)


def test_a_recording_replays_to_the_same_frames_and_rewards(command, tmp_path):
    line = [
        "evaluate",
        "pid",
        "--level",
        "dense",
        "--episodes",
        "3",
        "--steps",
        "150",
        "--out",
        "out",
    ]
    assert command(*line, "--record")[0] == 0
    files = sorted((tmp_path / "out/recordings").iterdir())
    episodes = [dict(np.load(file)) for file in files]

    assert [file.name for file in files] == ["00000.npz", "00001.npz", "00002.npz"]
    assert len({len(it["reward"]) for it in episodes}) > 1
    for number, episode in enumerate(episodes):
        task = task_of(draw_scene("dense", "test", 0, number), steps=150)
        steps = [task.reset(), *(task.step(action[None]) for action in episode["action"])]
        depth = np.array([it.frames.depth[0] for it in steps])
        np.testing.assert_allclose(episode["depth"], depth, rtol=1e-6, equal_nan=False, strict=True)
        assert episode["reward"] == pytest.approx([it.reward[0] for it in steps[1:]])
        assert np.flatnonzero(episode["terminated"] | episode["truncated"]) == len(steps) - 2
        assert abs(episode["box"][0] - episode["true_box"][0]).max() <= 1

    assert command(*line)[0] == 0
    assert sorted((tmp_path / "out/recordings").iterdir()) == files
    assert "record: over" in command(*line[:2], "--episodes", 20_000, "--record")[1]


@pytest.mark.parametrize(
    ("paper", "agent"),
    [
        *[("tracking-paper", agent) for agent in ("ppo", "dqn")],
        *[("escape-paper", agent) for agent in ("ppo", "nature-dqn", "sac")],
        ("revise-q-paper", "rq-dqn"),
    ],
)
def test_the_papers_configurations_have_none_of_this(paper, agent):
    settings = in_effect(config := tracking.configure(paper, agent=agent))
    extras = "mirror", "memory", "auxiliary", "privileged_terms", "near_penalty", "teacher"

    assert not {key for key, value in settings.items() if key.endswith(extras) and value}
    assert not {"velocity", "last_action"} & set(config.terms)
