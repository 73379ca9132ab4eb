"""The manual's examples are run as they stand."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from helpers import python

import tracking
from tracking.config.merge import configure
from tracking.config.schema import FORMAT, Config
from tracking.perception.observer import observation_table
from tracking.tasks import TASKS
from unreal_blocks.inputs import read_toml
from unreal_blocks.scene import load_scene

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_the_configuration_page_lists_every_key_with_its_default():
    Path("listed.toml").write_text(blocks("configuration.md", "toml")[0], "utf-8")
    Path("defaults.toml").write_text(configure().to_toml(), "utf-8")
    defaults = read_toml(Path("defaults.toml"), FORMAT)["resolved"]

    assert read_toml(Path("listed.toml"), FORMAT) == defaults | {"format": FORMAT}
    assert configure("listed.toml") == Config()


@pytest.mark.parametrize("observation", ["vector", "pixels"])
@pytest.mark.parametrize("task", TASKS)
def test_the_observations_page_is_what_the_terms_say(task, observation):
    rows = observation_table(configure(task=task, observation=observation)).splitlines()

    assert set(rows) <= set((DOCS / "observations.md").read_text("utf-8").splitlines())


def test_the_observations_page_has_the_terms_of_the_wild_rules():
    rows = observation_table(configure("wild")).splitlines()

    assert set(rows) <= set((DOCS / "observations.md").read_text("utf-8").splitlines())


def test_the_scenes_page():
    Path("example.toml").write_text(blocks("scenes.md", "toml")[1], "utf-8")
    exec(blocks("scenes.md", "python")[0], {})

    assert load_scene("example.toml").target.speed == 1.4


def test_the_drone_follows_the_walker_up_the_ramp_onto_the_deck():
    Path("deck.toml").write_text(blocks("scenes.md", "toml")[2], "utf-8")
    result = tracking.evaluate("pretrained", scenes="deck.toml", steps=60)

    assert result.causes == [None]
    assert result.flights[0]["ground"][[0, -1]] == pytest.approx([0, 1])


def causes_in_the_yard(config, **options):
    """From 64 starts that lie 1 mm apart, because luck decides a single flight."""
    Path("my-drone.toml").write_text(blocks("drone.md", "toml")[0], "utf-8")
    Path("yards").mkdir()
    for mm in range(64):
        yard = blocks("scenes.md", "toml")[0].replace("[0, 0]", f"[{-mm / 1000}, 0]")
        Path(f"yards/{mm}.toml").write_text(yard, "utf-8")
    return tracking.evaluate("pretrained", config, scenes="yards", **options).causes


@pytest.mark.xfail(
    strict=True,
    raises=AssertionError,
    reason="In some flights `pretrained` stays above the carport's roof, and loses the jogger.",
)
@pytest.mark.parametrize("config", [None, "my-drone.toml"])
def test_the_described_drone_follows_the_jogger_through_the_carport(config):
    assert causes_in_the_yard(config) == [None] * 64


@pytest.mark.parametrize("config", [None, "my-drone.toml"])
def test_the_described_drone_follows_the_jogger_out_and_back(config):
    assert causes_in_the_yard(config, steps=200) == [None] * 64


def test_under_a_low_ceiling_the_described_drone_follows_the_jogger_to_the_end():
    assert causes_in_the_yard(["my-drone.toml", {"control.height": [1.2, 2.5]}]) == [None] * 64


def notebook_flights():
    """The causes of failure of notebook 4's two evaluations."""
    cells = nbformat.read(DOCS.parent / "notebooks/4-your-own-drone.ipynb", 4).cells
    code = "\n".join([it.source for it in cells if it.cell_type == "code"][:4])
    code, names = code.replace("%matplotlib inline", ""), {"causes": []}
    exec(re.sub(r"(tracking.evaluate\(.*\))\.chart.*", r"causes += \1.causes", code), names)
    return names["causes"]


def test_the_notebooks_drone_follows_the_jogger_to_the_end():
    assert notebook_flights()[0] is None


def test_the_notebooks_drone_follows_the_jogger_to_the_end_if_it_is_held_low():
    assert notebook_flights()[1] is None


@pytest.mark.parametrize(
    "page", [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")], ids=lambda it: it.name
)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        file = page.parent / (name or page.name)
        assert file.exists(), link
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in titles], link


def test_the_python_extending_and_export_pages():
    Path("mine.py").write_text(blocks("extending.md", "py")[0], "utf-8")
    export = "tracking.export('runs/first', out='my-policy')"
    script = [*blocks("python.md", "python"), export, *blocks("export.md", "python")]
    result = python("-c", "\n".join([*script, *blocks("extending.md", "python")]))

    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == 3


def test_the_research_page():
    exec("\n".join(blocks("research.md", "python")), {})

    text = (DOCS / "research.md").read_text("utf-8")
    assert all(f"`{name}`" in text for name in np.load("data/recordings/00001.npz"))
