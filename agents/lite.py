"""An exported policy on LiteRT, without TensorFlow."""

import hashlib
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from agents.errors import RunError
from agents.parts import Observation, named_parts


class LitePolicy:
    """Call it with a batch of observations to get a batch of actions."""

    def __init__(self, path: Path, sha256: str | None = None) -> None:
        try:
            content = path.read_bytes()
            if sha256 not in (None, hashlib.sha256(content).hexdigest()):
                raise ValueError("its checksum differs")
            self._interpreter = Interpreter(
                model_content=content,
                # The default delegate announces itself, and gains nothing on so small a network.
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
        except (OSError, ValueError):
            raise RunError(f"{path}: is missing or damaged. Copy or export it again.") from None
        self._inputs = self._interpreter.get_signature_runner().get_input_details()
        self.shapes = {name: tuple(it["shape"][1:]) for name, it in self._inputs.items()}
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._batch_size = 0

    def __call__(self, observations: Observation) -> np.ndarray:
        parts, interpreter = named_parts(observations), self._interpreter
        if (size := len(next(iter(parts.values())))) != self._batch_size:
            for name, details in self._inputs.items():
                interpreter.resize_tensor_input(details["index"], parts[name].shape)
            interpreter.allocate_tensors()
            self._batch_size = size
        for name, details in self._inputs.items():
            interpreter.set_tensor(details["index"], np.asarray(parts[name], details["dtype"]))
        interpreter.invoke()
        return interpreter.get_tensor(self._output)
