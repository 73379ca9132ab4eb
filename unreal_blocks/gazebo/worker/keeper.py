"""Runs a command again and again, and sees that nothing of it outlives the caller.

    python keeper.py SOCKET AGAIN CORES COMMAND...

SOCKET is the number of an inherited socket, which the command inherits in turn. When its other end
closes, for whatever reason, the command is killed and its folder is deleted. This also ends when
the command's exit status is not AGAIN, and with that status.

The command runs on the CORES, which are given as in 0,2. Each run starts during the one before, so
that it can get ready. A line on its standard input tells it that its turn has come.
"""

import contextlib
import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

# From Linux's headers.
NEW_USER, NEW_NETWORK = 0x10000000, 0x40000000
SET_FLAGS, UP, LOOPBACK, MULTICAST = 0x8914, 0x1, 0x8, 0x1000
SIGNAL_ON_PARENTS_DEATH = 1
LIBC = ctypes.CDLL(None)


def leave_the_network() -> None:
    """Move to one that has only loopback, where the system allows it.

    GZ_IP keeps what Gazebo sends on loopback. Its discovery still listens on every interface.
    """
    user, group = os.getuid(), os.getgid()
    if LIBC.unshare(NEW_USER | NEW_NETWORK):
        return
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP | LOOPBACK | MULTICAST))


def can_leave_the_network() -> bool:
    """Some systems allow the move, and then forbid what makes it usable. So a copy tries first."""
    if not (copy := os.fork()):
        try:
            leave_the_network()
        except OSError:
            os._exit(1)
        os._exit(0)
    return os.waitpid(copy, 0)[1] == 0


def start(command: list[str], link: int, folder: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        bufsize=0,
        cwd=folder,
        env=os.environ | {"HOME": folder, "TMPDIR": folder, "XDG_CACHE_HOME": folder},
        stdin=subprocess.PIPE,  # It also shows when the command has ended.
        pass_fds=[link],
        preexec_fn=lambda: LIBC.prctl(SIGNAL_ON_PARENTS_DEATH, signal.SIGKILL),
    )


def stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


def take_turn(process: subprocess.Popen[bytes], link: int) -> int | None:
    """The process's status, or None if the caller has gone."""
    assert process.stdin
    with contextlib.suppress(BrokenPipeError):  # It has ended already.
        process.stdin.write(b"\n")
    hang_ups = select.poll()
    hang_ups.register(link, 0)
    hang_ups.register(process.stdin, 0)
    return None if link in dict(hang_ups.poll()) else process.wait()


def run_in_turns(command: list[str], link: int, folder: str, again: int) -> int | None:
    """The first status that is not `again`, or None if the caller has gone."""
    processes: list[subprocess.Popen[bytes]] = []
    try:
        while True:
            while len(processes) < 2:
                processes.append(start(command, link, folder))
            if (status := take_turn(processes[0], link)) != again:
                return status
            stop(processes.pop(0))
    finally:
        for process in processes:
            stop(process)


def main() -> None:
    link, again = map(int, sys.argv[1:3])
    # Gazebo's threads wake each other in every tick. That costs least on one core, and in turns.
    with contextlib.suppress(OSError):  # A sandbox may refuse, and it is then only slower.
        os.sched_setaffinity(0, map(int, sys.argv[3].split(",")))
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    for request in signal.SIGTERM, signal.SIGHUP:
        signal.signal(request, lambda *_: sys.exit(1))
    if can_leave_the_network():
        leave_the_network()
    with tempfile.TemporaryDirectory(prefix="tracking-drone-gazebo-") as folder:
        status = run_in_turns(sys.argv[4:], link, folder, again)
    if status and status < 0:
        sys.exit(f"It was ended by {signal.Signals(-status).name}.")
    sys.exit(status)


if __name__ == "__main__":
    main()
