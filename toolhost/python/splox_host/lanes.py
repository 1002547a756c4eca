"""Serves the *lanes*: the sockets on which the supervisor sends requests, one at a time on each.

Each lane has a thread. A separate control socket brings new lanes and orders to stop a call.
"""

from __future__ import annotations

import _socket
import _thread
import os
import sys
import time

import splox_site  # noqa: F401 (a command's PYTHONPATH may have kept it from loading)
from splox import frames

from . import process
from .requests import Requests
from .stopping import stoppable, watchdog, wrappers

_FIRST_LANE = 3
_CONTROL = 4
_FD_BYTES = 4
_ID_BYTES = 8


class _Lanes:
    def __init__(self) -> None:
        self._open = {_FIRST_LANE, _CONTROL}
        for fd in self._open:
            os.set_inheritable(fd, False)
            os.set_blocking(fd, True)
        # A child that kept a lane open would hide the host's death from the supervisor.
        os.register_at_fork(after_in_child=self._close_all)
        self._control = _socket.socket(fileno=_CONTROL)
        self._requests = Requests()

    def serve(self, lane: int, pending_reply: bytes = b"") -> None:
        """Answers requests until the lane closes.

        If this thread takes the lane over from another, it first sends `pending_reply` for that
        thread.
        """
        answer, thread = self._requests.answer, _thread.get_ident()
        watchdog.take_over[thread] = lambda reply: _thread.start_new_thread(
            self.serve, (lane, reply)
        )
        try:
            if pending_reply:
                frames.send(lane, pending_reply)
            while (request := frames.receive(lane)) is not None:
                reply = answer(request)
                process.exit_if_forked()
                process.flush_output()
                process.await_relay()
                frames.send(lane, reply)
        except watchdog.AlreadyAnswered:
            return
        except ConnectionError:
            pass  # The supervisor has stopped waiting for this lane.
        except BaseException:
            self._open.discard(lane)
            os.close(lane)
            raise
        watchdog.take_over.pop(thread, None)
        self._end(lane)

    def _end(self, lane: int) -> None:
        if lane == _FIRST_LANE:
            process.flush_output()
            os._exit(0)  # Do not wait for the threads that tools started.
        self._open.discard(lane)
        os.close(lane)

    def serve_control(self) -> None:
        room = _socket.CMSG_LEN(_FD_BYTES)
        while True:
            order, attached, _, _ = self._control.recvmsg(1, room, _socket.MSG_CMSG_CLOEXEC)
            if order == b"!":
                number = self._control.recv(_ID_BYTES, _socket.MSG_WAITALL)
                self._stop(int.from_bytes(number, "little"))
            elif attached:
                self._accept(int.from_bytes(attached[0][2], sys.byteorder))
            else:
                return

    def _stop(self, number: int) -> None:
        stop = stoppable.call_numbered(number).stop
        try:
            _thread.start_new_thread(stop, ())
        except RuntimeError:
            # No thread can be started, perhaps because the call has reached the sandbox's process
            # limit.
            stop()

    def _accept(self, lane: int) -> None:
        self._open.add(lane)
        os.set_blocking(lane, True)
        try:
            _thread.start_new_thread(self.serve, (lane,))
        except RuntimeError as error:
            print(f"The tool host cannot serve another call at once: {error}", file=sys.stderr)
            self._open.discard(lane)
            os.close(lane)

    def _close_all(self) -> None:
        self._control.detach()
        while self._open:
            os.close(self._open.pop())


def serve() -> None:
    wrappers.install()
    stoppable.handle_signals()
    lanes = _Lanes()
    process.prepare_output()
    _thread.start_new_thread(lanes.serve_control, ())
    lanes.serve(_FIRST_LANE)
    while True:
        # Another thread has taken over the first lane, and ends the process when that lane closes.
        time.sleep(3600)
