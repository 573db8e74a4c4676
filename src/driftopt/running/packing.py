"""The user's objects as bytes, for another process."""

import io
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cloudpickle

_CACHED = type(lru_cache(print))


def pack(thing: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(thing)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """cloudpickle sends a cached function by name, even where no worker can import it."""
        if isinstance(thing, _CACHED):
            by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            if thing.__module__ in by_value or "<" in getattr(thing, "__qualname__", "<"):
                return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)
