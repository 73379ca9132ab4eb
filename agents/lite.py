"""An exported policy on LiteRT, without TensorFlow."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from agents.errors import RunError
from agents.parts import Observation, named_parts
from agents.policy import NEXT_STATE, STATE, Policy

_muting = threading.RLock()


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Discard what a library's C++ writes to standard error."""
    with _muting, contextlib.ExitStack() as undo, Path(os.devnull).open("wb") as nowhere:
        with contextlib.suppress(OSError):  # A daemon may have none.
            undo.callback(os.close, kept := os.dup(2))
            undo.callback(os.dup2, kept, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


class LiteModel:
    def __init__(self, path: Path, sha256: str | None = None) -> None:
        try:
            content = path.read_bytes()
            if sha256 not in (None, hashlib.sha256(content).hexdigest()):
                raise ValueError("its checksum differs")
            with muted():  # XNNPACK is five times as fast, but announces itself.
                self._interpreter = Interpreter(model_content=content)
                self._interpreter.allocate_tensors()
        except (OSError, ValueError, RuntimeError):
            raise RunError(f"{path}: is missing or damaged. Copy or export it again.") from None
        runner = self._interpreter.get_signature_runner()
        self._inputs, self._outputs = runner.get_input_details(), runner.get_output_details()
        self.shapes = {name: tuple(it["shape"][1:]) for name, it in self._inputs.items()}
        (state_size,) = self.shapes.pop(STATE) if NEXT_STATE in self._outputs else (0,)
        self.policy, self._batch_size = Policy(self._step, int(state_size)), 0

    def _step(self, observations: Observation, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts, interpreter = {STATE: state, **named_parts(observations)}, self._interpreter
        if (size := len(state)) != self._batch_size:
            for name, details in self._inputs.items():
                interpreter.resize_tensor_input(details["index"], parts[name].shape)
            interpreter.allocate_tensors()
            self._batch_size = size
        for name, details in self._inputs.items():
            interpreter.set_tensor(details["index"], np.asarray(parts[name], details["dtype"]))
        interpreter.invoke()
        found = {name: interpreter.get_tensor(it["index"]) for name, it in self._outputs.items()}
        return found["action"], found.get(NEXT_STATE, state)
