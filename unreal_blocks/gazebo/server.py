"""One Gazebo server, which runs in other processes and is reached over a socket pair."""

import os
import pickle
import re
import socket
import subprocess
import sys
import tempfile
import uuid
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from unreal_blocks.gazebo.settings import INSTALLING, GazeboError
from unreal_blocks.gazebo.worker import episode
from unreal_blocks.inputs import InputError

SCRIPTS = Path(episode.__file__).parent
LAST_LINES = 6  # of Gazebo's output, in an error
# With a display, Gazebo would draw through it. The rest would send its messages elsewhere.
WITHHELD = "DISPLAY", "WAYLAND_DISPLAY", "GZ_RELAY", "GZ_TRANSPORT_IMPLEMENTATION", "PYTHONHOME"


class Server:
    """`python` has Gazebo's bindings. Each `send` must be followed by a `receive`."""

    def __init__(self, python: Path, timeout: float, cores: Iterable[int]) -> None:
        self._python, self._timeout = python, timeout
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        ours, theirs = socket.socketpair()
        link = str(theirs.fileno())
        flying = [str(python), "-B", str(SCRIPTS / "episode.py"), link]
        keeping = [sys.executable, "-I", "-S", str(SCRIPTS / "keeper.py"), link, str(episode.FLOWN)]
        with theirs:
            self._keeper = subprocess.Popen(
                [*keeping, ",".join(map(str, cores)), *flying],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # So a Ctrl-C cannot stop it from cleaning up.
            )
        ours.settimeout(timeout)
        self._socket, self._answers = ours, ours.makefile("rb")
        self._stop = weakref.finalize(self, _stop, ours, self._keeper)

    def send(self, message: Any) -> None:
        try:
            self._socket.sendall(pickle.dumps(message, protocol=4))
        except OSError as error:
            raise self._failure(error) from None

    def receive(self) -> Any:
        try:
            return pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise self._failure(error) from None

    def close(self) -> None:
        self._stop()
        self._answers.close()
        self._output.close()

    def _failure(self, error: Exception) -> Exception:
        """It stops the server first, so that its output is whole."""
        has_hung = isinstance(error, TimeoutError)
        if not has_hung:
            self._keeper.wait(self._timeout)
        self._stop()
        self._output.seek(0)
        text = re.sub(r"\x1b\[[0-9;]*m", "", self._output.read().decode(errors="replace"))
        lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
        said = "".join(f"\n  {line[:200]}" for line in lines[-LAST_LINES:])
        said = said and f" Its last lines were:{said}"
        if self._keeper.returncode in (0, episode.MISSING) and not has_hung:
            return InputError(f"gazebo: {self._python} lacks Gazebo's bindings. {INSTALLING}")
        if re.search("Rendering will not be possible|Unable to create the rendering window", text):
            return GazeboError(
                "Gazebo cannot draw, as it finds no working EGL. On Debian or Ubuntu, install "
                f"libegl1, libegl-mesa0 and libgl1-mesa-dri.{said}"
            )
        if has_hung:
            return GazeboError(
                f"Gazebo did not answer in {self._timeout:g} s, and was stopped. If the scene is "
                f"large or the machine is busy, raise gazebo.timeout.{said}"
            )
        return GazeboError(
            f"Gazebo has crashed. Check that {self._python} runs, and that there is about 1 GB of "
            f"free memory for each of gazebo.worlds.{said}"
        )


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in WITHHELD}
    # Mesa's own threads only slow such small pictures.
    return {"LP_NUM_THREADS": "0"} | kept | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": uuid.uuid4().hex}


def _stop(link: socket.socket, keeper: subprocess.Popen[bytes]) -> None:
    link.shutdown(socket.SHUT_RDWR)
    link.close()
    keeper.wait()
