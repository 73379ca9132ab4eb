"""Holding Ctrl-C back while results are saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, or a request to terminate, takes effect only once the block has ended."""
    held: list[int] = []
    try:
        with contextlib.ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():  # No other gets signals.
                for number in signal.SIGINT, signal.SIGTERM:
                    if (handler := signal.getsignal(number)) is not None:  # None is not Python's.
                        restore.callback(signal.signal, number, handler)
                        signal.signal(number, lambda received, frame: held.append(received))
            yield
    finally:
        if held:
            signal.raise_signal(held[0])
