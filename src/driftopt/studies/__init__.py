"""Running, scoring and comparing methods.

One run is `track.track`. Many are a `Study`: `study` reads it, `plan` checks and keys its cases,
`runner` hands `trials` to `executors`, `store` keeps what they give and `results` reads it back.
"""

from typing import TYPE_CHECKING

from driftopt.core.lazy import lazy_names

if TYPE_CHECKING:
    from driftopt.studies import indicators as indicators
    from driftopt.studies.outcome import Outcome as Outcome
    from driftopt.studies.results import Results as Results
    from driftopt.studies.study import Study as Study

_HOMES = {"Outcome": "outcome", "Results": "results", "Study": "study", "indicators": None}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
