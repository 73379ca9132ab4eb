import re
import socket
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
SMALL = {
    "scenes": {"training": 8, "validation": 2},
    "training": {"epoch_steps": 512, "batch_size": 32},
    "follow": {"steps": 20},
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_is_valid_and_names_only_pages_that_exist(path):
    nbformat.validate(notebook := nbformat.read(path, 4))
    text = "\n".join(cell.source for cell in notebook.cells)

    assert notebook.cells[0].source.startswith("# ")
    assert all((ROOT / page).is_file() for page in re.findall(r"docs/[\w-]+\.md", text))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_reads_without_running_and_imports_only_what_the_manual_lists(path):
    cells, manual = nbformat.read(path, 4).cells, (ROOT / "docs/python.md").read_text("utf-8")
    kinds = {kind for it in cells for out in it.get("outputs", []) for kind in out.get("data", {})}
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")

    assert kinds & {"image/png", "image/gif"}
    assert path.stat().st_size < 1_000_000
    for module in re.findall(r"from ((?:tracking|agents|unreal_blocks)\S*) import", code):
        assert f"`{module}`" in manual


def test_the_readme_counts_them():
    count = re.search(r"opens (\w+) notebooks", (ROOT / "README.md").read_text("utf-8"))[1]

    assert ["five", "six", "seven", "eight"].index(count) + 5 == len(NOTEBOOKS)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_on_a_small_budget_and_shows_pictures(path, tmp_path):
    notebook = nbformat.read(path, 4)
    with socket.socket() as closed:  # Ours, and not listening: never a real simulator's port.
        closed.bind(("127.0.0.1", 0))
        for cell in notebook.cells:
            for name, value in (
                ("EPOCHS", 2),
                ("SEEDS", 1),
                ("SETTINGS", SMALL),
                ("PORT", closed.getsockname()[1]),
            ):
                cell.source = re.sub(rf"(?m)^{name} = .*", f"{name} = {value}", cell.source)
            cell.source = re.sub(r"steps=\d+", "steps=8", cell.source)
            cell.source = re.sub(r"episodes=\d\d+", "episodes=6", cell.source)
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert kinds & {"image/png", "image/gif"}
    warnings = [output.text for output in outputs if output.get("name") == "stderr"]
    assert [
        it for it in warnings if not it.startswith("Stopping: depth")
    ] == []  # broken on purpose
    if "tracking.train" in str(notebook.cells):
        assert "application/vnd.jupyter.widget-view+json" in kinds  # the progress bar
