"""Keeps our locks in force against another copy of SQLite in this process, such as Python's own `sqlite3` module.

POSIX locks belong to the process. That copy would not see ours, would take itself for the file's last user, and on
closing would delete the write-ahead log under us. Linux's open-file-description locks belong to the descriptor instead.

Each lock goes through a Python callback, which cannot run while an exception is on its way out of SQLite. So a
statement that calls Python must run in a transaction, where its failure frees no lock.
"""

import ctypes
import fcntl
import functools

import apsw


class _Lock(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_short),
        ("whence", ctypes.c_short),
        ("start", ctypes.c_int64),
        ("length", ctypes.c_int64),
        ("pid", ctypes.c_int),
    )


@functools.cache  # also keeps the callback alive
def use_descriptor_locks() -> object:
    """Call this before opening a file."""
    commands = {fcntl.F_SETLK: fcntl.F_OFD_SETLK, fcntl.F_SETLKW: fcntl.F_OFD_SETLKW, fcntl.F_GETLK: fcntl.F_OFD_GETLK}
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_void_p, use_errno=True)
    system_call = signature(("fcntl", ctypes.CDLL(None)))

    def control(descriptor: int, command: int, argument: int) -> int:
        if command in commands:
            _Lock.from_address(argument).pid = 0
        return int(system_call(descriptor, commands.get(command, command), argument))

    callback = signature(control)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # connections may still be closed at exit
    vfs = apsw.VFS("osy-locks", "unix")
    vfs.xSetSystemCall("fcntl", ctypes.cast(callback, ctypes.c_void_p).value or 0)
    vfs.unregister()
    return callback
