"""Optimization when the problem keeps changing.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from driftopt.core.errors import DriftoptError as DriftoptError
    from driftopt.core.errors import InputError as InputError
    from driftopt.core.space import Choice as Choice
    from driftopt.core.space import Integer as Integer
    from driftopt.core.space import Space as Space

_HOMES = {
    "Advisor": "advising.advisor",
    "Choice": "core.space",
    "DriftoptError": "core.errors",
    "InputError": "core.errors",
    "Integer": "core.space",
    "Problem": "problems.problem",
    "Space": "core.space",
    "Study": "studies.study",
    "StudyReport": "reports.study",
    "Tracker": "tracking.tracker",
    "plot": "reports.fronts",
    "track": "studies.track",
}
_PACKAGES = ("advising", "optimizers", "problems", "reports", "studies", "tracking")
__all__ = [*_HOMES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"driftopt.{name}")
    if name in _HOMES:
        return getattr(import_module(f"driftopt.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'driftopt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
