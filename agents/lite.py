"""An exported policy on LiteRT, without TensorFlow."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from agents.run import RunError


class LitePolicy:
    """Call it with a batch of observations to get a batch of actions."""

    def __init__(self, path: Path) -> None:
        try:
            self._interpreter = Interpreter(
                model_content=path.read_bytes(),
                # The default delegate announces itself, and gains nothing on so small a network.
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
        except (OSError, ValueError):
            raise RunError(f"{path}: is missing or damaged. Export the run again.") from None
        details = self._interpreter.get_input_details()[0]
        self.observation_shape = tuple(details["shape"][1:])
        self._input = details["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._batch_size = 0

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if len(observations) != self._batch_size:
            self._interpreter.resize_tensor_input(self._input, observations.shape)
            self._interpreter.allocate_tensors()
            self._batch_size = len(observations)
        self._interpreter.set_tensor(self._input, np.asarray(observations, np.float32))
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)
