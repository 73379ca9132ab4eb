import sys

import pytest

from tracking.cli.commands import main


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command line in `tmp_path`, and gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tracking-drone", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capsys.readouterr())

    return run
