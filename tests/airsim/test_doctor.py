"""What users are told about their simulator, and about their time."""

import asyncio
import io
import json
import types
import zipfile

import numpy as np
import pytest
from simulators import OUR_SETTINGS, STOCK, Simulator, answering

import tracking
from tracking.common.progress import announce_duration
from tracking.evaluation.evaluate import check_episodes
from unreal_blocks.airsim.settings import AirSimError


def warnings_of(simulator, tmp_path):
    found = []
    with simulator.serving(0) as address:
        tracking.doctor(airsim=address, out=tmp_path / "a.png", report=lambda *it: found.append(it))
    return [finding for check, finding in found if check == "Warning"]


def test_doctor_warns_of_an_open_port(tmp_path):
    [warning] = warnings_of(Simulator(settings=STOCK), tmp_path)

    assert '"LocalHostIp": "127.0.0.1"' in warning
    assert not any("LocalHostIp" in it for it in warnings_of(Simulator(), tmp_path))


def test_doctor_warns_of_a_slow_simulator(tmp_path, monkeypatch):
    async def slow(simulator, arguments, images):
        await asyncio.sleep(0.6 * simulator.episodes)
        return images

    monkeypatch.setattr("tracking.evaluation.diagnosis.TIMED_STEPS", 1)
    [warning] = warnings_of(Simulator(simGetImages=slow), tmp_path)

    assert "slow: a step of 0.25 s takes" in warning


def test_a_failed_check_leaves_what_a_bug_report_needs(tmp_path):
    with pytest.raises(AirSimError, match=r"(?s)no cube.*a-report\.zip"):
        warnings_of(Simulator(simListAssets=answering(["Teapot"])), tmp_path)

    with zipfile.ZipFile(tmp_path / "a-report.zip") as archive:
        checks, calls = (
            archive.read(it).decode().splitlines() for it in ("checks.txt", "calls.txt")
        )
        assert json.loads(archive.read("settings.json")).items() >= OUR_SETTINGS.items()
        assert np.load(io.BytesIO(archive.read("depth.npy"))).shape == (84, 84)
    assert checks[-2].startswith("Camera: 84 x 84")
    assert "no cube" in checks[-1]
    assert calls[-1].endswith("simListAssets() -> ['Teapot']")


def test_a_bug_report_takes_a_name_that_is_free(tmp_path):
    (tmp_path / "a-report.zip").write_text("mine")
    with pytest.raises(AirSimError, match=r"a-report-2\.zip"):
        warnings_of(Simulator(simListAssets=answering(["Teapot"])), tmp_path)

    assert (tmp_path / "a-report.zip").read_text() == "mine"


@pytest.mark.parametrize(
    ("simulators", "episodes", "steps", "said"),
    [
        (
            1,
            3,
            1500,
            "4.0 steps/s here. At that rate, 1,500 steps take about 7 minutes",
        ),  # 1,548 / 4 s
        (1, 100, 50_000, "about 4 hours"),
        (
            2,
            3,
            300,
            "8.0 steps/s here. At that rate, 300 steps take about 58 s",
        ),  # two batches of 116
    ],
)
def test_the_expected_time(capsys, simulators, episodes, steps, said):
    world = types.SimpleNamespace(step_time=0.25, batch_size=simulators)
    announce_duration(world, episodes, steps, show=True)

    assert said in capsys.readouterr().err


def test_by_default_airsim_flies_about_1500_steps():
    config = tracking.configure(airsim="127.0.0.1")

    assert check_episodes(None, config) == 3
    assert check_episodes(None, tracking.configure(config, steps=50)) == 30
    assert check_episodes(None, config, pilots=9) == 1
    assert check_episodes(20, config) == 20
    assert check_episodes(None, tracking.configure()) == 100


def test_the_time_is_told_before_the_first_episode(capsys):
    async def listen(simulator, arguments, result):
        if simulator.episodes == 1:
            heard.append(capsys.readouterr().err)

    heard = []
    with Simulator(simSetKinematics=listen).serving(0) as address:
        tracking.evaluate("pid", episodes=1, steps=4, airsim=address)

    assert " 4 steps take about" in heard[0]
