"""Runs a process of the test's own sandbox one system call at a time."""

import ctypes
import os
import signal
import threading

_DETACH, _SYSCALL, _SEIZE, _INTERRUPT = 17, 24, 0x4206, 0x4207
_ALL_CHILDREN = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long] * 4


class Stepper:
    """The process stands still from the start, and whenever `step` has returned."""

    def __init__(self, pid):
        self.pid = pid
        # A process that never makes another call would otherwise hang the test.
        self.watchdog = threading.Timer(120, os.kill, [pid, signal.SIGKILL])
        self.watchdog.daemon = True
        self.watchdog.start()
        self._ask(_SEIZE)
        self._ask(_INTERRUPT)
        self._wait()

    def step(self):
        """Lets it run to the start or the end of a system call."""
        self._ask(_SYSCALL)
        self._wait()

    def release(self):
        self.watchdog.cancel()
        self._ask(_DETACH)

    def kill(self, pid):
        """Kills that process, which must end this one too."""
        self.watchdog.cancel()
        os.kill(pid, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(self.pid, _ALL_CHILDREN)[1])

    def _ask(self, request):
        assert _libc.ptrace(request, self.pid, 0, 0) == 0, os.strerror(ctypes.get_errno())

    def _wait(self):
        assert os.WIFSTOPPED(os.waitpid(self.pid, _ALL_CHILDREN)[1])
