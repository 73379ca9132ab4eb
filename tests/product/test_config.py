import re
from typing import get_args

import numpy as np
import pytest

from tracking.cli import options
from tracking.config.merge import configure
from tracking.config.schema import Agent, Config
from tracking.config.sources import NAMED
from tracking.tasks import TASKS
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import LEVELS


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
    assert configure(tmp_path / "config.toml").chosen == config.chosen


def test_every_level_belongs_to_one_task():
    named = [configure(task=name, level=task.levels).scenes.levels for name, task in TASKS.items()]

    assert sorted(sum(named, ())) == sorted(LEVELS)


def test_the_help_lists_every_choice():
    levels = [f"For {name}: {', '.join(task.levels)}." for name, task in TASKS.items()]

    assert " ".join(levels) == options.LEVELS
    assert (", ".join(get_args(Agent)), ", ".join(NAMED)) == (options.AGENTS, options.NAMED)


def test_defaults_follow_the_task_and_yield_to_the_user():
    escape = configure({"control.height": 2}, task="escape", steps=9)

    assert (escape.camera.pitch, escape.control.height, escape.rules.steps) == (0, 2, 9)
    assert escape.test_levels == ("pillars", "grove")
    assert configure(escape, level="shapes").test_levels == ("pillars", "grove")
    assert configure() == Config()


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
        ("agent = 'a2c'", "agent: Expected one of dqn, dueling-dqn, mb-dqn"),
        (
            "[vehicle]\nradius = 25",
            "vehicle.radius: Expected `float` <= 1.5, found 25. Give metres.",
        ),
        (
            "[control]\nheight = [1, 200]",
            "control.height[1]: Expected `float` <= 100.0, found 200. Give metres",
        ),
        ("chosen = ['seed']", "chosen: unknown key"),
        ("format = 4\nwritten_by = 'train'", "Object missing required field `chosen`"),
        ("format = 2\nexplicit = 3", "explicit: Expected `array`"),
        ("format = 2\ndefaults_of = ['follow', 'a2c']", "agent: Expected one of"),
        ("ppo = 3", "ppo: Expected `object`"),
        ("seed = 2026-01-01", "seed: Expected `int`"),
        ("format = 5", "format: 5 is newer"),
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
        ({"level": "wood"}, "no level 'wood'. For follow, choose from open"),
        ({"task": "race"}, "no task 'race'. Choose from follow"),
    ],
)
def test_settings_that_clash(options, message):
    with pytest.raises(InputError, match=message):
        configure(**options)
