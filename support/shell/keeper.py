"""Run one command and end every process it started, where bubblewrap is not there to do so.

Started as `python -I -S keeper.py LIFELINE RULES COMMAND...`, so it imports nothing of Tether's. LIFELINE is a pipe
that closes when the agent wants the command ended, or dies. RULES is JSON: the Landlock rules, or null.
"""

import ctypes
import json
import os
import re
import select
import signal
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS, CAPBSET_DROP = 36, 38, 24
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
FILE_CAPABILITIES = (0, 1, 3)  # chown, dac_override, fowner: all that root keeps
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
GRAPHICS = ("dri", "kfd", "dxg", "nvidia")  # how the names of the GPUs' devices start
GRACE_SECONDS = 1  # between SIGTERM and SIGKILL
INTERRUPTED = re.compile(rb"[^\0]*python[\d.]*\0(?:-\w+\0)*(?:-m|[^\0]*/)?(?:pre[-_]commit|pytest)\0")
libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    return max(0, int(libc.syscall(CREATE_RULESET, None, 0, 1))) if sys.platform == "linux" else 0


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock: " + os.strerror(ctypes.get_errno()))
    return result


def _all_but(path: str, hidden: list[str]) -> Iterator[str]:
    """Rules can only grant, so hiding a place means granting each of its neighbours."""
    if not any(each.startswith(path.rstrip("/") + "/") for each in hidden):
        yield path
        return
    with suppress(OSError):
        for entry in os.scandir(path):
            if entry.path not in hidden and not entry.is_symlink():
                yield from _all_but(entry.path, hidden)


def restrict(writable: list[str], hidden: list[str], network: bool) -> None:
    version = landlock_version()
    handled = (1 << 15) - 1  # every right on files up to TRUNCATE, which came with version 3
    tcp = 3 if version >= 4 and not network else 0
    scopes = 3 if version >= 6 else 0  # no signals or abstract sockets to processes outside
    ruleset = _checked(libc.syscall(CREATE_RULESET, struct.pack("QQQ", handled, tcp, scopes), 24, 0))
    grants = [("/", READ_DIR), *((path, READ_FILE | EXECUTE) for path in _all_but("/", hidden))]
    grants += [(path, handled) for path in (*writable, *DEVICES)]
    gpus = [f"/dev/{name}" for name in os.listdir("/dev") if name.startswith(GRAPHICS)]
    grants += [(path, READ_FILE | WRITE_FILE) for path in gpus]
    if gpus:
        # CUDA does not start unless it can name its threads in /proc/PID/task. A rule holds an inode, and those of
        # a process that is yet to start do not exist, so it takes all of /proc, whose own permissions still apply.
        grants.append(("/proc", WRITE_FILE | TRUNCATE) if os.geteuid() else ("/proc/self/task", WRITE_FILE | TRUNCATE))
    for path, rights in grants:
        with suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_PATH)
            if not os.path.isdir(path):
                rights &= EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
            libc.syscall(ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)  # a failure grants less
            os.close(descriptor)
    for capability in set(range(64)) - set(FILE_CAPABILITIES):
        libc.prctl(CAPBSET_DROP, capability, 0, 0, 0)
    _checked(libc.prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _checked(libc.syscall(RESTRICT_SELF, ruleset, 0))


def _processes() -> Iterator[tuple[int, int, int, bool]]:
    """The id, parent and group of every process, and whether it has ended."""
    if sys.platform != "linux":
        return
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            state, parent, group = file.read().rpartition(b")")[2].split()[:3]
            yield int(name), int(parent), int(group), state == b"Z"


def _children() -> list[int]:
    return [process for process, parent, _, _ in _processes() if parent == os.getpid()]


def _living_under(ancestor: int) -> dict[int, int]:
    """The descendants of a process, each with its group."""
    every = list(_processes())
    found: dict[int, int] = {}
    parents = {ancestor}
    while children := [each for each in every if each[1] in parents]:
        found |= {process: group for process, _, group, has_ended in children if not has_ended}
        parents = {process for process, *_ in children}
    return found


def _cleans_up_only_on_sigint(process: int) -> bool:
    """SIGTERM skips Python's `finally` blocks. Only known programs get SIGINT, since a script may go on after it."""
    with suppress(OSError), open(f"/proc/{process}/cmdline", "rb") as line, open(f"/proc/{process}/stat", "rb") as file:
        mask = int(file.read().rpartition(b")")[2].split()[31])
        caught = [number for number in (signal.SIGINT, signal.SIGTERM) if mask >> (number - 1) & 1]
        return caught == [signal.SIGINT] and bool(INTERRUPTED.match(line.read(4096)))
    return False


def ask_to_end(leader: int) -> None:
    """Give all that runs under a group's leader a moment to end in order: git removes its lock, a trap runs."""
    living = _living_under(leader)
    interrupted = [process for process in living if _cleans_up_only_on_sigint(process)]
    # A signal to a whole group also reaches a child that is just being started.
    # To `kill`, -0 and -1 are no groups: they mean our own, and every process.
    one_by_one = {0, 1, leader, *(living[process] for process in interrupted)}
    targets = [process if group in one_by_one else -group for process, group in living.items()]
    for target in dict.fromkeys(targets):
        with suppress(OSError):
            os.kill(target, signal.SIGINT if target in interrupted else signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while _living_under(leader) and time.monotonic() < deadline:
        time.sleep(0.01)


def _end_all(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    # Whatever left the group has become our child, or does when its parent dies.
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in _children():
                    with suppress(OSError):
                        os.kill(child, signal.SIGKILL)
                os.wait()


def main(lifeline: int, rules: str, command: list[str]) -> int:
    if sys.platform == "linux":
        libc.prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(lifeline, False)
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a command would inherit that
                signal.signal(number, signal.SIG_DFL)
            limits = json.loads(rules)
            if limits:
                restrict(**limits)
            os.execv(command[0], command)
        except OSError as error:
            print(error, file=sys.stderr, flush=True)
        os._exit(126)
    try:
        while lifeline not in select.select([lifeline, woken], [], [])[0]:
            os.read(woken, 4096)
            for ended, status in iter(lambda: os.waitpid(-1, os.WNOHANG), (0, 0)):
                if ended == child:
                    code = os.waitstatus_to_exitcode(status)
                    return code if code >= 0 else 128 - code
        ask_to_end(os.getpid())
        return 128 + signal.SIGKILL
    finally:
        _end_all(child)


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
