import os

import numba.core.caching
import pytest

from driftopt import InputError
from driftopt.core.compiled import compiled
from driftopt.core.locking import locked


def test_a_lock_file_that_can_only_be_read_still_locks(tmp_path, monkeypatch):
    def as_another_user(path, flags, *mode):
        if flags != os.O_RDONLY:
            raise PermissionError
        return real(path, flags)

    real = os.open
    (tmp_path / ".s.lock").touch()
    monkeypatch.setattr(os, "open", as_another_user)
    with locked(tmp_path / "s", 0), pytest.raises(InputError, match="Another run"):  # noqa: SIM117
        with locked(tmp_path / "s", 0):
            pass


def test_kernels_run_without_a_cache_folder(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert compiled(lambda x: x + 1)(1) == 2
