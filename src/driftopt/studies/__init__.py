"""Running, scoring and comparing methods.

One run is `track.track`. Many are a `Study`: `study` reads it, `plan` checks and keys its cases,
`runner` hands `trials` to `executors`, `store` keeps what they give and `results` reads it back.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftopt.studies.results import Results as Results
    from driftopt.studies.study import Study as Study


def __getattr__(name: str) -> Any:
    if name in ("Study", "Results"):  # on first use, since a single run needs neither
        return getattr(import_module(f"{__name__}.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
