"""Each source of settings changes what its maker set, and nothing else."""

import copy
import pickle
import shutil

import pytest
from helpers import DATA
from msgspec.structs import replace

import tracking
from agents.runs.run import Run
from tracking.config.merge import configure
from tracking.config.saved import flying_config, resumed_config, training_config
from tracking.config.schema import in_effect
from tracking.config.sources import read_sources, saved_source
from tracking.control.settings import ControlSettings
from tracking.rules import rules_of_run
from tracking.tasks.follow import Follow
from unreal_blocks.inputs import InputError

STORED = DATA / "format-1" / "ppo"


def saved(config):
    return saved_source("run", config.to_table())


@pytest.mark.parametrize(
    "carry", [lambda it: it, copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
@pytest.mark.parametrize(
    "changes", [{"scenes.test_levels": ["corridors"]}, {"control.safety_filter": False}]
)
@pytest.mark.parametrize("policy", ["pretrained", "planner"])
def test_a_config_changes_what_the_same_dict_does(policy, changes, carry):
    config = tracking.load(policy, carry(configure(changes))).config

    assert in_effect(config) == in_effect(tracking.load(policy, changes).config)
    assert config.control.safety_filter == ("control.safety_filter" not in changes)


@pytest.mark.parametrize("lacking", ["", "search = true\n"])
@pytest.mark.parametrize("writer", ["format 1", "this version"])
def test_a_saved_file_merges_alike_whatever_keys_it_lacks(tmp_path, writer, lacking):
    text = (STORED / "config.toml").read_text() if writer == "format 1" else configure().to_toml()
    (file := tmp_path / "copy.toml").write_text(text.replace(lacking, ""))

    assert lacking in text
    assert training_config(saved(configure()), file, False).dqn.epsilon == 0.02
    assert tracking.load("planner", file).config.control.safety_filter


def test_terms_go_with_the_observation_that_they_were_listed_for():
    assert configure("tracking-paper").terms == ("depth", "people", "box")
    assert configure("tracking-paper", observation="vector").terms == configure().terms


def test_a_default_that_the_user_chose_is_still_their_choice(tmp_path):
    chosen = {"ppo.learning_rate": 0.001}
    (written := tmp_path / "written.toml").write_text("ppo.learning_rate = 0.001")
    (whole := tmp_path / "whole.toml").write_text(configure(chosen).to_toml())

    for source in chosen, configure(chosen), written, whole:
        assert training_config(saved(configure()), source, False).ppo.learning_rate == 0.001


def test_an_edit_to_a_saved_file_counts(tmp_path):
    text = configure(task="escape").to_toml().replace("height = 1.5", "height = 3.0")
    (tmp_path / "edited.toml").write_text(text)

    assert configure(tmp_path / "edited.toml").control.height == 3


def test_a_whole_configuration_follows_a_new_choice(tmp_path):
    whole = configure({"dqn.discount": 0.5}, agent="dueling-dqn", epochs=3)
    (file := tmp_path / "config.toml").write_text(whole.to_toml())
    choices = {"agent": "rq-dqn", "observation": "pixels"}

    for source in whole, file:
        assert configure(source) == whole
        assert configure([{"seed": 9}, source]).seed == 9
        assert configure(source, **choices) == configure({"dqn.discount": 0.5}, epochs=3, **choices)


def test_fine_tuning_inherits_neither_a_budget_nor_a_high_final_rate():
    in_airsim = training_config(None, {"airsim.addresses": ["127.0.0.1:1"], "ppo.clip": 0.1}, False)
    from_airsim = training_config(saved(in_airsim), None, False)
    from_paper = training_config(next(read_sources("tracking-paper")), None, False).agent_settings

    assert (in_airsim.training.epochs, in_airsim.training.batch_size) == (4, 1)
    assert (from_airsim.ppo.rollout, from_airsim.scenes.validation) == (16, 256)
    assert (from_airsim.ppo.clip, from_airsim.airsim.addresses) == (0.1, ())
    assert from_paper.final_learning_rate < from_paper.learning_rate == 5e-5


@pytest.mark.parametrize("name", ["pid", "planner"])
def test_a_loaded_baseline_follows_new_settings_like_its_name(name):
    loaded = tracking.load(name)
    loaded.pilot  # noqa: B018 - it has flown before
    options = {"config": {"follow.standoff": 7}, "level": "open", "episodes": 4, "steps": 99}
    by_object, by_name = (tracking.evaluate(it, **options).summary for it in (loaded, name))

    assert by_object == by_name
    assert by_name["reward_percent"] > 90


@pytest.mark.parametrize(
    ("policy", "key", "value"),
    [
        ("pretrained-pixels", "control.max_speed", 8),
        ("pretrained", "control.max_yaw_rate", 45),
        ("pretrained-pixels", "follow.standoff", 7),
        ("pretrained", "perception.unknown_places", False),
        ("pretrained", "actions", "discrete"),
        ("pretrained", "extra_terms", ["climb_rate"]),
        (STORED.with_name("dqn"), "control.discrete_turn", 1),
        (STORED.with_name("dqn"), "dqn.layers", [9]),
        (STORED.with_name("pixels"), "pixels.depth_range", 20),
        (STORED.with_name("pixels"), "camera.fov", 70),
        (STORED.with_name("pixels"), "camera.width", 160),
        (STORED.with_name("pixels"), "control.step_seconds", 0.1),
    ],
)
def test_a_change_that_a_policy_cannot_honour_is_refused_by_name(policy, key, value):
    for given in policy, tracking.load(policy):
        with pytest.raises(InputError, match=f"{key}: this policy was trained with"):
            tracking.load(given, {key: value})


def test_the_changes_that_it_can_honour():
    vector = {
        "camera": {"width": 320, "height": 240, "fov": 80},
        "control": {"height": 4, "step_seconds": 0.1},
    }
    vector |= {"control.max_speed": 3, "control.max_climb": 2, "actions": "continuous"}
    finer = {"camera": {"width": 168, "height": 168}}

    assert tracking.load("pretrained", vector).config.camera.fov == 80
    assert tracking.load(STORED.with_name("pixels"), finer).config.camera.width == 168


def test_durations_keep_their_seconds_unless_they_are_set():
    quick = {"control.step_seconds": 0.1}
    rules = [tracking.load(it, quick).config.follow for it in ("pid", "pretrained", STORED)]

    assert {(it.steps, it.lost_steps) for it in rules} == {(1250, 50)}
    assert configure(quick, task="reach").reach.steps == 500
    assert configure([{"follow.lost_steps": 20}, quick], steps=7).follow.lost_steps == 20
    assert configure([configure(steps=500), quick]).follow.steps == 500


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('reward = ""', 'reward = "evil:f"'),
        ('network = ""', 'network = "evil:f"'),
        ('task = "follow"', 'task = "evil:f"'),
        ("seed = 0", 'seed = 0\nextra_terms = ["evil:f"]'),
    ],
)
@pytest.mark.parametrize("place", ["run/config.toml", "copy.toml"])
def test_a_runs_file_names_code_only_with_leave(command, tmp_path, old, new, place):
    shutil.copytree(STORED, tmp_path / "run")
    text = (STORED / "config.toml").read_text().replace(old, new)
    (tmp_path / place).write_text(text.partition("#")[0] if "run" in place else text)
    (tmp_path / "evil.py").write_text("open('imported', 'w')")

    for line in "train", "compare", "evaluate pid":
        status, said = command(*line.split(), "--config", place, "--set", "task=follow")
        assert (status, "--allow-code" in said) == (2, True)
    assert not (tmp_path / "imported").exists()


def test_a_runs_file_connects_nowhere(tmp_path):
    text = (STORED / "config.toml").read_text().replace("addresses = []", 'addresses = ["a:1"]')
    (file := tmp_path / "copy.toml").write_text(text)

    with pytest.raises(InputError, match="Say where with --airsim"):
        configure(file)
    assert configure(file, airsim="127.0.0.1:1").airsim.addresses == ("127.0.0.1:1",)


def test_a_limit_applies_only_where_it_matters(command):
    large = "--set", "camera.width=1280", "--set", "camera.height=720"

    assert command("evaluate", "pid", "--episodes", 1, "--steps", 2, *large)[0] == 0
    assert command("airsim", "settings", *large)[0] == 0
    assert "training.batch_size" in command("train", *large)[1]


@pytest.mark.parametrize(
    "made_with", [{}, {"agent": "sac", "observation": "vector", "task": "reach"}]
)
@pytest.mark.parametrize(
    "edit",
    [
        {"observation": "pixels"},
        {"agent": "mb-dqn"},
        {"task": "escape"},
        {"control.step_seconds": 0.1},
    ],
    ids=str,
)
def test_editing_a_choice_in_a_whole_configuration_brings_its_defaults(made_with, edit):
    edited = configure(made_with).to_table()
    edited["chosen"] |= edit

    assert in_effect(configure(edited)) == in_effect(configure([made_with, edit]))


@pytest.mark.parametrize(
    "by_hand",
    [
        tracking.Config(observation="pixels"),
        replace(configure(), seed=3),
        {"control": ControlSettings(height=4)},
    ],
)
def test_settings_that_cannot_say_what_was_set_are_refused(by_hand):
    with pytest.raises(InputError, match="Give a dict of those"):
        tracking.load("pretrained", by_hand)


def test_what_is_stored_as_chosen_is_what_was_set_and_no_more():
    table = configure({"ppo.clip": 0.2, "vehicle": "px4"}, task="escape", steps=9).to_table()

    assert table["chosen"] == {
        "task": "escape",
        "escape": {"steps": 9},
        "ppo": {"clip": 0.2},
        "vehicle": {"preset": "px4"},
    }
    assert table["resolved"]["control"]["height"] == 1.5


def test_a_default_of_its_day_stays_with_a_run_and_never_becomes_a_choice(monkeypatch):
    table = configure(seed=4).to_table()
    monkeypatch.setitem(Follow.defaults, "ppo", {"ppo.clip": 0.3, "camera.fov": 80.0})
    repeated = configure(table)

    assert (configure().ppo.clip, repeated.ppo.clip) == (0.3, 0.2)
    assert repeated.chosen == {"seed": 4}
    assert flying_config(saved(configure()), table, False).camera.fov == 80


def test_a_fine_tuned_run_repeats_with_its_rate_though_nobody_chose_it():
    tuned = training_config(saved(configure()), None, False)

    assert tuned.chosen == {}
    assert training_config(None, tuned.to_table("train"), False).ppo.learning_rate == 5e-5


def test_a_setting_that_is_newer_than_a_run_takes_its_default(tmp_path):
    config = configure(agent="sac")  # Its default of `unknown_places` is not the schema's.
    text = config.to_toml("train")
    for line in "unknown_places = false\n", "discrete_turn = 0.5\n":
        assert line in text
        text = text.replace(line, "")
    (tmp_path / "config.toml").write_text(text)

    assert resumed_config(Run(tmp_path), None, False) == config


@pytest.mark.parametrize("part", ["[chosen]\n", "[resolved]\n"])
@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("task", '"evil:f"', "--allow-code"),
        ("follow.reward", '"evil:f"', "--allow-code"),
        ("airsim.addresses", '["127.0.0.1:1"]', "Say where with --airsim"),
    ],
)
def test_neither_table_of_a_copied_run_is_trusted(tmp_path, part, key, value, said):
    text = 'format = 4\nwritten_by = "train"\n[chosen]\n[resolved]\n'
    (file := tmp_path / "config.toml").write_text(text.replace(part, f"{part}{key} = {value}\n"))

    with pytest.raises(InputError, match=said):
        configure(file)
    assert rules_of_run(Run(tmp_path))  # It would fail to import `evil`.


def test_resuming_by_rules_that_the_task_cannot_take_is_bad_input():
    with pytest.raises(InputError, match="jog is for --task follow"):
        resumed_config(Run(STORED.with_name("escape")), "wild", False)


def test_a_baselines_config_sets_nothing():
    assert tracking.load("hover").config.chosen == {}


def test_fine_tuning_keeps_the_order_of_the_inputs():
    with pytest.raises(InputError, match="terms: the run's weights are for"):
        training_config(saved(configure()), {"terms": configure().terms[::-1]}, False)


def test_a_level_does_not_start_the_drone_above_its_ceiling():
    with pytest.raises(InputError, match="above the ceiling"):
        tracking.evaluate("blind", {"control.height": 6}, task="reach", episodes=1)
