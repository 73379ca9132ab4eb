import re

import numpy as np
import pytest

from tracking.config.merge import BUILT_IN, NAMED, configure
from tracking.config.runs import new_settings
from tracking.config.schema import TASK_LEVELS, Config
from tracking.pilots.loading import load
from unreal_blocks.catalogue import LEVELS
from unreal_blocks.inputs import InputError


def test_later_sources_win_and_the_rest_keeps_its_default(tmp_path):
    file = tmp_path / "réglages.toml"
    file.write_bytes("\ufeffseed = 3\r\n[ppo]\r\nclip = 0.1\r\npasses = 9\r\n".encode())
    config = configure([file, {"ppo.passes": 5}], seed=np.int64(4), level="Dense", epochs=None)

    assert (config.seed, config.ppo.clip, config.ppo.passes) == (4, 0.1, 5)
    assert config.scenes.levels == ("dense",)
    assert config.training == Config().training


def test_a_saved_configuration_loads_the_same(tmp_path):
    config = configure({"dqn": {"layers": [7]}}, agent="dqn", scenes=tmp_path / 'a "b" é')
    (tmp_path / "config.toml").write_text(config.to_toml(), encoding="utf-8")

    assert configure(tmp_path / "config.toml") == config


def test_every_level_belongs_to_one_task():
    named = [
        configure(task=task, level=levels).scenes.levels for task, levels in TASK_LEVELS.items()
    ]

    assert sorted(sum(named, ())) == sorted(LEVELS)


def test_defaults_follow_the_task_and_yield_to_the_user():
    escape = configure({"control.height": 2}, task="escape", steps=9)

    assert (escape.camera.pitch, escape.control.height, escape.rules.steps) == (0, 2, 9)
    assert escape.test_levels == ("pillars", "grove")
    assert configure(escape, level="shapes").test_levels == ("pillars", "grove")
    assert configure() == Config()


def test_a_whole_configuration_keeps_its_own_values_and_follows_a_new_choice(tmp_path):
    whole = configure({"dqn.discount": 0.5}, agent="dueling-dqn", epochs=3)
    (file := tmp_path / "config.toml").write_text(whole.to_toml())
    choices = {"agent": "rq-dqn", "observation": "pixels"}

    for source in whole, file:
        assert configure([{"seed": 9}, source]) == whole
        assert configure(source, **choices) == configure({"dqn.discount": 0.5}, epochs=3, **choices)


def test_a_commands_own_defaults_outlast_a_whole_configuration():
    whole = configure({"ppo.minibatch": 32}, level="dense")
    in_airsim, tuning = new_settings(None, whole, airsim="127.0.0.1:1"), new_settings(whole, whole)

    assert load("planner", whole).config.control.safety_filter
    assert (in_airsim.training.epochs, in_airsim.ppo.minibatch) == (16, 32)
    assert tuning.ppo.learning_rate == 5e-5


def test_fine_tuning_inherits_neither_a_budget_nor_a_high_final_rate():
    from_airsim = new_settings([new_settings(None, None, airsim="127.0.0.1:1"), BUILT_IN], None)
    from_paper = new_settings("tracking-paper", None).agent_settings

    assert (from_airsim.ppo.rollout, from_airsim.scenes.validation) == (16, 256)
    assert from_paper.final_learning_rate < from_paper.learning_rate == 5e-5


@pytest.mark.parametrize("name", [name for name in NAMED if name.endswith("-paper")])
def test_a_named_configuration_takes_each_of_its_agents(name):
    line = NAMED[name].read_text().partition("format =")[0]
    agents = re.findall(r"--agent (\S+)", line)

    assert len(agents) > 1
    assert {configure(name.upper(), agent=agent).observation for agent in agents} == {"pixels"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ppo]\nclips = 0.1", "ppo.clips: unknown key. Did you mean clip?"),
        ("[ppo]\nlearning_rate = nan", "ppo.learning_rate: Expected"),
        ("[control]\nmax_speed = inf", "control.max_speed: Expected"),
        ("[camera]\nwidth = -84", "camera.width: Expected `int` >= 8, found -84"),
        ("[dqn]\nlayers = [8, 0]", "dqn.layers[1]: Expected"),
        ("[scenes]\nlevels = ['wood']", "scenes.levels[0]: Expected one of blocks, canteen"),
        ("agent = 'a2c'", "agent: Expected one of dqn, dueling-dqn, mb-dqn"),
        ("ppo = 3", "ppo: Expected `object`"),
        ("seed = 2026-01-01", "seed: Expected `int`"),
        ("format = 2", "format: 2 is newer"),
    ],
)
def test_a_bad_file_is_named_with_its_key(tmp_path, text, message):
    file = tmp_path / "bad.toml"
    file.write_text(text)

    with pytest.raises(InputError) as error:
        configure(file)
    assert str(error.value).startswith(f"{file}: {message}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "dqn", "actions": "continuous"}, "DQN needs discrete"),
        ({"agent": "sac", "actions": "discrete"}, "SAC needs continuous"),
        ({"agent": "mb-dqn", "dqn": {"branches": 1}}, "dqn.branches: with 1, this is not mb-dqn"),
        ({"agent": "nature-dqn", "dqn": {"double": True}}, "dqn.double"),
        ({"dqn": {"branches": 2, "dueling": False}}, "advantage heads"),
        ({"level": "pillars"}, "pillars is for --task escape"),
        ({"task": "reach", "target": "Man", "airsim": "127.0.0.1:1"}, "stages its own rooms"),
        ({"level": "open", "scenes": "here"}, "only one"),
        ({"camera": {"width": 4000, "height": 4000}}, "training.batch_size"),
    ],
)
def test_settings_that_clash(options, message):
    with pytest.raises(InputError, match=message):
        configure(**options)
