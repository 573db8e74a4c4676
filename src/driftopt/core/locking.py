"""Taking turns at a state file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from driftopt.core.errors import InputError

LOCK_SECONDS = 600


@contextmanager
def locked(path: Path, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Commands on one state file take turns. The system frees the lock of a killed one."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot use {path}: its folder does not exist.")
    try:
        with FileLock(target.with_name(f".{target.name}.lock"), timeout=seconds):
            yield
    except Timeout:
        if not seconds:
            raise InputError(f"Another run is writing to {path}.") from None
        raise InputError(f"Another command has held {path} for {seconds} s.") from None
