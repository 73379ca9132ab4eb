import numpy as np
import pytest

from tracking.config import configure
from tracking.settings import Config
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


def test_every_level_can_be_named():
    assert configure(level=list(LEVELS)).scenes.levels == tuple(LEVELS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ppo]\nclips = 0.1", "ppo.clips: unknown key. Did you mean clip?"),
        ("[ppo]\nlearning_rate = nan", "ppo.learning_rate: Expected"),
        ("[control]\nmax_speed = inf", "control.max_speed: Expected"),
        ("[camera]\nwidth = -84", "camera.width: Expected `int` >= 8, found -84"),
        ("[dqn]\nlayers = [8, 0]", "dqn.layers[1]: Expected"),
        ("[scenes]\nlevels = ['wood']", "scenes.levels[0]: Expected one of blocks, clutter"),
        ("agent = 'a2c'", "agent: Expected one of dqn, ppo, found 'a2c'"),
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
        ({"level": "open", "scenes": "here"}, "only one"),
        ({"camera": {"width": 4000, "height": 4000}}, "training.batch_size"),
    ],
)
def test_settings_that_clash(options, message):
    with pytest.raises(InputError, match=message):
        configure(**options)
