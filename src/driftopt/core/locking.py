"""Taking turns at a state file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from driftopt.core.errors import InputError

LOCK_SECONDS = 600


@contextmanager
def locked(path: Path, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Commands on one state file take turns. The system frees the lock of a killed one."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot use {path}: its folder does not exist.")
    descriptor = _opened(target.with_name(f".{target.name}.lock"))
    try:
        deadline = time.monotonic() + seconds
        while not lock_descriptor(descriptor, blocking=False):
            if not seconds:
                raise InputError(f"Another run is writing to {path}.")
            if time.monotonic() > deadline:
                raise InputError(f"Another command has held {path} for {seconds} s.")
            time.sleep(0.05)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def _opened(lock: Path) -> int:
    """Another user's file can be locked by reading. Only network drives need it to be writable."""
    try:
        return os.open(lock, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
    except PermissionError:
        if not lock.exists():
            raise
        return os.open(lock, os.O_RDONLY)
