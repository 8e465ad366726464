"""Prints why the process ends when a memory-mapped file is cut short, which raises SIGBUS.

A handler set with Python's `signal` would never run: it is deferred, and the faulting instruction is retried
for ever. So the handler is a C callback. It runs in the thread that touched the map, which is in a kernel or
an array copy and holds no lock of the C library. Windows has no SIGBUS, and lets nobody cut a mapped file.
"""

import ctypes
import os
import signal
import threading
from weakref import WeakKeyDictionary

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int)
_messages: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_first_thread = threading.Lock()


def explain_bus_errors(owner: object, message: str) -> None:
    """While `owner` lives, let a bus error print the message and end the process with status 1."""
    if hasattr(signal, "SIGBUS"):
        _messages[owner] = message
        _set_handler(_on_bus_error)


def _set_handler(handler: object) -> None:
    """Set the C handler of SIGBUS. None is the default action."""
    ctypes.CDLL(None).signal(int(signal.SIGBUS), handler)


@_Handler
def _on_bus_error(number: int) -> None:
    _first_thread.acquire()  # Other threads that touch the map wait here until the process ends.
    if not _messages:
        _set_handler(None)
        signal.raise_signal(number)
        return
    for message in set(_messages.values()):
        os.write(2, os.fsencode(f"tsclust: error: {message}\n"))
    os._exit(1)
