"""Calls to AirSim, each with a deadline: over our own socket, or through the official client.

It uses plain blocking sockets and no event loop, so it works inside Jupyter.
"""

import collections
import itertools
import re
import socket
import time
import weakref
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import msgpack
import msgspec

from unreal_blocks.airsim.settings import AirSimError, parse_address

MAX_REPLY_BYTES = 256_000_000
TRANSCRIPT_CALLS, TRANSCRIPT_BYTES = 300, 8192  # the last calls kept, and the longest reply
SUPPORTED = "Use AirSim 1.8.1, Cosys-AirSim 3.3 or later, or Colosseum up to 2.2."


class Refusal(AirSimError):
    """AirSim answered a call with an error. The connection is still good."""


@dataclass(eq=False)
class Call:
    method: str
    arguments: tuple[Any, ...]
    outcome: Any = None  # whatever the transport needs to finish it


class Rpc(ABC):
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout  # s
        self._history: collections.deque[list[Any]] = collections.deque(maxlen=TRANSCRIPT_CALLS)

    def call(self, method: str, *arguments: Any, returns: Any = Any) -> Any:
        return self.wait(self.send(method, *arguments), returns)

    def wait(self, call: Call, returns: Any = Any) -> Any:
        """The call's result, checked against the type `returns`."""
        self._history.append(entry := [time.monotonic(), call.method, call.arguments, "no answer"])
        try:
            error, result = self._outcome(call)
            short = len(result) <= TRANSCRIPT_BYTES
            entry[-1] = str(error) if error else bytes(result) if short else f"{len(result)} bytes"
            if error is None:
                return msgspec.msgpack.decode(result, type=returns)
        except TimeoutError:
            raise AirSimError(
                f"no answer to {call.method} in {self.timeout:g} s. If the simulator is frozen or "
                "minimised, restore or restart it; if it is only slow, raise airsim.timeout."
            ) from None
        except OSError as failure:
            raise _closed(call, failure) from None
        except (ValueError, msgspec.MsgspecError, msgpack.UnpackException) as failure:
            raise AirSimError(
                f"the answer to {call.method} is not AirSim 1.8.1's ({failure}). "
                "Check the port, and the simulator's version."
            ) from None
        if re.search("could not find function|invalid number of arguments", str(error)):
            raise Refusal(
                f"it does not know {call.method} as we call it, so it is another version of "
                f"AirSim. {SUPPORTED}"
            )
        raise Refusal(f"{call.method} failed: {error}")

    def transcript(self) -> str:
        """A line for each of the last calls: seconds before now, the call, and its answer."""
        now, lines = time.monotonic(), []
        for seconds, method, arguments, answer in self._history:
            if isinstance(answer, bytes):
                answer = msgpack.unpackb(answer, raw=False, unicode_errors="replace")
            lines.append(f"{seconds - now:8.3f} {method}{arguments} -> {answer}\n")
        return "".join(lines)

    @abstractmethod
    def send(self, method: str, *arguments: Any) -> Call:
        """Start a call. Its reply is dropped if nobody keeps the `Call`."""

    @abstractmethod
    def _outcome(self, call: Call) -> tuple[Any, bytes]:
        """The error, and the result as msgpack."""

    def renew(self) -> None:  # noqa: B027 - optional
        """Get ready for more calls after one was interrupted."""

    def close(self) -> None:  # noqa: B027 - optional
        pass


def _closed(call: Call, failure: OSError) -> AirSimError:
    return AirSimError(
        f"the simulator closed the connection during {call.method} ({failure}). Start it again."
    )


class Connection(Rpc):
    """msgpack-RPC over TCP: no framing, and replies in any order."""

    def __init__(self, address: str, timeout: float) -> None:
        super().__init__(timeout)
        self._address = parse_address(address)
        self._connect()

    def _connect(self) -> None:
        try:
            self._socket = socket.create_connection(self._address, self.timeout)
        except OSError as failure:
            raise AirSimError(
                f"cannot connect ({failure}). Start the simulator, wait until its level shows, and "
                "check the address. In WSL, 127.0.0.1 is not Windows' own unless networking is "
                "mirrored: see docs/airsim.md. `tracking-drone airsim serve` stands in for AirSim."
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._numbers = itertools.count()
        self._waiting: weakref.WeakValueDictionary[int, Call] = weakref.WeakValueDictionary()
        self._framer = msgpack.Unpacker(max_buffer_size=MAX_REPLY_BYTES)
        self._unread, self._read = bytearray(), 0

    def send(self, method: str, *arguments: Any) -> Call:
        number, call = next(self._numbers), Call(method, arguments)
        self._waiting[number] = call
        try:
            self._socket.settimeout(self.timeout)
            self._socket.sendall(msgspec.msgpack.encode((0, number, method, arguments)))
        except OSError as failure:
            raise _closed(call, failure) from None
        return call

    def _outcome(self, call: Call) -> tuple[Any, bytes]:
        deadline = time.monotonic() + self.timeout
        while call.outcome is None:
            _, number, *outcome = _REPLY.decode(self._next_message(deadline))
            if answered := self._waiting.get(number):
                answered.outcome = outcome
        return call.outcome

    def _next_message(self, deadline: float) -> bytearray:
        while True:
            try:
                self._framer.skip()  # It finds the message's end without building its values.
                break
            except msgpack.OutOfData:
                self._receive(deadline)
        length, self._read = self._framer.tell() - self._read, self._framer.tell()
        message, self._unread = self._unread[:length], self._unread[length:]
        return message

    def _receive(self, deadline: float) -> None:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        if not (data := self._socket.recv(1 << 18)):
            raise ConnectionError("end of stream")
        if len(self._unread) > MAX_REPLY_BYTES:
            raise ValueError("it is over 256 MB long")
        self._framer.feed(data)
        self._unread += data

    def renew(self) -> None:
        self.close()
        self._connect()

    def close(self) -> None:
        self._socket.close()


_REPLY: Any = msgspec.msgpack.Decoder(tuple[int, int, Any, msgspec.Raw])


class OfficialClient(Rpc):
    """Calls through `airsim`'s or `cosysairsim`'s `MultirotorClient`, which stays open."""

    def __init__(self, client: Any, timeout: float) -> None:
        super().__init__(timeout)
        self._client = client.client

    def send(self, method: str, *arguments: Any) -> Call:
        future = self._client.call_async(method, *msgspec.to_builtins(arguments))
        return Call(method, arguments, future)

    def _outcome(self, call: Call) -> tuple[Any, bytes]:
        from msgpackrpc import error

        call.outcome._timeout = max(round(self.timeout), 1)  # Its own default is an hour.
        try:
            result = call.outcome.get()
        except error.TimeoutError:
            raise TimeoutError from None
        except error.TransportError as failure:
            raise ConnectionError(failure) from None
        except error.RPCError as refusal:
            return refusal, b""
        return None, msgpack.packb(result, use_single_float=True, use_bin_type=True)
