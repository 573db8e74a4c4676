"""Optimization when the problem keeps changing."""

from typing import TYPE_CHECKING

from driftopt.core.lazy import lazy_names

__version__ = "0.2.0"

if TYPE_CHECKING:
    from driftopt import advising as advising
    from driftopt import optimizers as optimizers
    from driftopt import problems as problems
    from driftopt import reports as reports
    from driftopt import studies as studies
    from driftopt import tracking as tracking
    from driftopt.advising.advisor import Advisor as Advisor
    from driftopt.core.errors import DriftoptError as DriftoptError
    from driftopt.core.errors import InputError as InputError
    from driftopt.core.space import Choice as Choice
    from driftopt.core.space import Integer as Integer
    from driftopt.core.space import Real as Real
    from driftopt.core.space import Space as Space
    from driftopt.problems.problem import Problem as Problem
    from driftopt.reports.fronts import plot as plot
    from driftopt.reports.study import StudyReport as StudyReport
    from driftopt.running.track import EvaluationError as EvaluationError
    from driftopt.running.track import track as track
    from driftopt.studies.study import Study as Study
    from driftopt.tracking.tracker import Tracker as Tracker

_HOMES = {
    "Advisor": "advising.advisor",
    "Choice": "core.space",
    "DriftoptError": "core.errors",
    "EvaluationError": "running.track",
    "InputError": "core.errors",
    "Integer": "core.space",
    "Problem": "problems.problem",
    "Real": "core.space",
    "Space": "core.space",
    "Study": "studies.study",
    "StudyReport": "reports.study",
    "Tracker": "tracking.tracker",
    "plot": "reports.fronts",
    "track": "running.track",
    **dict.fromkeys(["advising", "optimizers", "problems", "reports", "studies", "tracking"]),
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
