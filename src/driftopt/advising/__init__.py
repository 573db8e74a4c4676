"""Advice from logged chunks of a drifting process. Start at `Advisor`."""

from typing import TYPE_CHECKING

from driftopt.core.lazy import lazy_names

if TYPE_CHECKING:
    from driftopt.advising import backtest as backtest
    from driftopt.advising.advice import Advice as Advice
    from driftopt.advising.advice import Estimate as Estimate
    from driftopt.advising.advice import Lag as Lag
    from driftopt.advising.advice import Option as Option
    from driftopt.advising.advice import Review as Review
    from driftopt.advising.advice import Trial as Trial
    from driftopt.advising.advisor import Advisor as Advisor
    from driftopt.advising.parts import Band as Band
    from driftopt.advising.parts import Decision as Decision
    from driftopt.advising.parts import Recipe as Recipe
    from driftopt.advising.parts import Surrogate as Surrogate
    from driftopt.advising.recipes import METHODS as METHODS

_HOMES = {
    "Advisor": "advisor",
    "METHODS": "recipes",
    "backtest": None,
    **dict.fromkeys(["Advice", "Estimate", "Lag", "Option", "Review", "Trial"], "advice"),
    **dict.fromkeys(["Band", "Decision", "Recipe", "Surrogate"], "parts"),
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
