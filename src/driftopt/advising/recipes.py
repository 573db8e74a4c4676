"""The advising methods by name."""

from dataclasses import replace
from typing import Any

from driftopt.advising.auto.search import cautious_search
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.auto.verdict import cautious_pick
from driftopt.advising.ddea import Bagging, SelectiveSearch
from driftopt.advising.ktspi import Evolution, TopAverage, TransferEnsemble, newest_only
from driftopt.advising.parts import Recipe, Surrogate
from driftopt.advising.regressor import regression
from driftopt.core.errors import InputError, lookup

_AUTO = Recipe(
    name="auto",
    surrogate=DriftingProcess,
    search=cautious_search,
    pick=cautious_pick,
    several_objectives=True,
)
_SS = Recipe(name="ss", surrogate=newest_only, search=Evolution(), pick=TopAverage(share=0))
_KTS = replace(_SS, name="kts", surrogate=TransferEnsemble)
_KTSPI = replace(_KTS, name="ktspi", carries_population=True)
_KTSPI_TBA = replace(_KTSPI, name="ktspi-tba", pick=TopAverage(share=0.1))
_DDEA_SE = replace(_SS, name="ddea-se", surrogate=Bagging(), search=SelectiveSearch())

METHODS = {each.name: each for each in (_AUTO, _KTSPI_TBA, _KTSPI, _KTS, _SS, _DDEA_SE)}


def as_recipe(method: Any) -> Recipe:
    """From a name, a recipe or a scikit-learn regressor."""
    if isinstance(method, Recipe):
        return method
    return regression(method) if hasattr(method, "fit") else lookup("method", method, METHODS)


def check_model(recipe: Recipe, model: Any) -> None:
    """Refuse a fitted model that the recipe's other parts cannot work with."""
    is_auto = recipe.search is _AUTO.search or recipe.pick is _AUTO.pick
    if is_auto and not isinstance(model, DriftingProcess):
        cause = "The search and the verdict of 'auto' need its own model, which knows its errors"
    elif not isinstance(model, Surrogate) and hasattr(model, "get_params"):
        cause = "A recipe's surrogate must give a Surrogate"
    else:
        return
    raise InputError(
        f"{cause}, not a {type(model).__name__}. Give a scikit-learn regressor as the method, as "
        "in Advisor(..., method=Ridge()), or put a Surrogate of your own into the recipe 'ss'."
    )


def gives_verdicts(recipe: Recipe) -> bool:
    return recipe.pick is _AUTO.pick
