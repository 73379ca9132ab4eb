"""msgpack-RPC as AirSim's rpclib speaks it: calls run side by side, and errors are strings."""

import asyncio
import contextlib
import functools
import inspect
import math
import socket
import struct
import typing
from collections.abc import Awaitable, Callable
from typing import Any

import msgpack
import msgspec
import numpy as np

from unreal_blocks.airsim.wire import FLOAT32_TAG, PACKED_FLOAT, Pose

MAX_REQUEST_BYTES = 1_000_000
MAX_OPEN_CALLS = 256  # on one connection; past them, it is not read

Dispatch = Callable[[str, list[Any]], Awaitable[tuple[Any, Any]]]  # -> error, result
Request = tuple[typing.Literal[0], typing.Annotated[int, msgspec.Meta(ge=0)], str, list[Any]]
Notification = tuple[typing.Literal[2], str, list[Any]]


class Double(float):
    """A float that keeps its 64 bits on the wire. AirSim sends all others as 32."""


class Thrown(Exception):
    """What AirSim's handler would throw. The caller gets it as an error string."""


class Crash(Thrown):
    """A call that would crash Unreal. The stand-in survives it, and says so."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}, and real AirSim would have crashed")


UncheckedPose = typing.Annotated[Pose, "may hold NaN"]


def dispatcher(methods: dict[str, Callable[..., Any]]) -> Dispatch:
    """Calls `methods` by name, with arguments checked against their annotations."""

    @functools.cache
    def parameters(name: str) -> list[Any]:
        return [it.annotation for it in inspect.signature(methods[name]).parameters.values()]

    async def dispatch(name: str, arguments: list[Any]) -> tuple[Any, Any]:
        count = len(arguments)
        if name not in methods:
            missing = f"could not find function '{name}' with argument count {count}"
            return f"rpclib: server {missing}.", None
        if count != len(parameters(name)):
            return (  # The two counts really are the wrong way round. [error_too_few_arguments]
                f"rpclib: client error C0002: Function '{name}' was called with an invalid number "
                f"of arguments. Expected: {count}, got: {len(parameters(name))}"
            ), None
        try:
            result = methods[name](*map(_cast, arguments, parameters(name)))
            return None, await result if inspect.isawaitable(result) else result
        except Exception as thrown:  # Like rpclib, so that no caller is left waiting.
            return (
                f"rpclib: function '{name}' (called with {count} arg(s)) threw an exception. "
                f"The exception contained this information: {thrown}."
            ), None

    return dispatch


def _cast(value: Any, kind: Any) -> Any:
    try:
        cast = msgspec.convert(value.decode() if isinstance(value, bytes) else value, kind)
    except (msgspec.ValidationError, UnicodeDecodeError):
        raise Thrown("std::bad_cast") from None
    if kind is not UncheckedPose:
        check_finite(cast)
    return cast


def check_finite(value: Any) -> None:
    if not _is_finite(msgspec.to_builtins(value)):
        raise Thrown("the stand-in takes only finite numbers")


def _is_finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or abs(value) < 3.4e38


def _for_wire(value: Any) -> Any:
    if isinstance(value, Double):
        return float(value)
    if isinstance(value, float):
        single = value if abs(value) < 3.4e38 else value * math.inf
        return msgspec.Raw(struct.pack(">Bf", FLOAT32_TAG, single))
    if isinstance(value, np.ndarray):  # a float image
        packed = np.empty(value.size, PACKED_FLOAT)
        packed["tag"], packed["value"] = FLOAT32_TAG, value.ravel()
        return msgspec.Raw(msgpack.Packer().pack_array_header(value.size) + packed.tobytes())
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {key: _for_wire(item) for key, item in value.items()}
    return [_for_wire(item) for item in value] if isinstance(value, list) else value


async def converse(
    dispatch: Dispatch, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Serve one connection until it ends, or sends something that is no request."""
    calls: set[asyncio.Task[None]] = set()

    async def answer(number: int | None, name: str, arguments: list[Any]) -> None:
        error, result = await dispatch(name, arguments)
        if number is not None and not writer.is_closing():
            writer.write(msgspec.msgpack.encode((1, number, error, _for_wire(result))))

    messages = msgpack.Unpacker(max_buffer_size=MAX_REQUEST_BYTES)
    received = boundary = 0  # bytes so far, and up to the last whole message
    bad = ConnectionError, ValueError, TypeError, msgspec.MsgspecError, msgpack.UnpackException
    writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with contextlib.closing(writer), contextlib.suppress(asyncio.CancelledError, *bad):
        while received - boundary <= MAX_REQUEST_BYTES and (data := await reader.read(1 << 16)):
            messages.feed(data)
            received += len(data)
            for message in messages:
                boundary = messages.tell()
                if len(message) == 3:
                    call = answer(None, *msgspec.convert(message, Notification)[1:])
                else:
                    call = answer(*msgspec.convert(message, Request)[1:])
                calls.add(task := asyncio.create_task(call))
                task.add_done_callback(calls.discard)
                await asyncio.sleep(0)
                await writer.drain()
                if len(calls) >= MAX_OPEN_CALLS:
                    await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
