"""The methods by name, and how a method's settings are written to a state file."""

from collections.abc import Callable
from typing import Any

from driftopt.core.errors import InputError, lookup
from driftopt.core.options import configure
from driftopt.core.parts import Part
from driftopt.optimizers import MOEAD, NSGA2, OPTIMIZERS, RMMEDA
from driftopt.tracking.auto import Auto
from driftopt.tracking.bayes.method import Bayes
from driftopt.tracking.composed import Recipe
from driftopt.tracking.dcoea import DCOEA
from driftopt.tracking.detectors.reevaluation import Reevaluation
from driftopt.tracking.method import Method
from driftopt.tracking.peaks.method import Peaks
from driftopt.tracking.responses.isvm import ISVM
from driftopt.tracking.responses.kalman import Kalman
from driftopt.tracking.responses.kgb import KGB
from driftopt.tracking.responses.mdp import MDP
from driftopt.tracking.responses.memory import Memory
from driftopt.tracking.responses.pps import PPS
from driftopt.tracking.responses.rtlp import RTLP
from driftopt.tracking.responses.simple import MutatedImmigrants, RandomImmigrants, Restart
from driftopt.tracking.responses.tr_dmoea import TrDMOEA
from driftopt.tracking.sgea import SGEA
from driftopt.tracking.swarms.mqso import MQSO
from driftopt.tracking.swarms.spso import SPSOAPAD
from driftopt.tracking.valley.method import Valley

METHODS: dict[str, Callable[[], Method]] = {
    "auto": Auto,
    "bayes": Bayes,
    "valley": Valley,
    "peaks": Peaks,
    "rtlp": lambda: Recipe(optimizer=RMMEDA(clusters=4), response=RTLP()),
    "rm-meda": lambda: Recipe(optimizer=RMMEDA()),
    "restart": lambda: Recipe(optimizer=RMMEDA(), response=Restart()),
    "dnsga2-a": lambda: Recipe(optimizer=NSGA2(), response=RandomImmigrants()),
    "dnsga2-b": lambda: Recipe(optimizer=NSGA2(), response=MutatedImmigrants()),
    "pps": lambda: Recipe(optimizer=RMMEDA(), detector=Reevaluation(share=0.05), response=PPS()),
    "sgea": SGEA,
    "dcoea": DCOEA,
    "moead-de": lambda: Recipe(optimizer=MOEAD()),
    "kalman": lambda: Recipe(optimizer=MOEAD(), response=Kalman()),
    "mdp": lambda: Recipe(optimizer=RMMEDA(), response=MDP()),
    "tr-dmoea": lambda: Recipe(optimizer=RMMEDA(), response=TrDMOEA()),
    "isvm": lambda: Recipe(optimizer=RMMEDA(), response=ISVM()),
    "kgb": lambda: Recipe(optimizer=NSGA2(), response=KGB()),
    "memory": lambda: Recipe(optimizer=NSGA2(), response=Memory()),
    "mqso": MQSO,
    "spso-ap-ad": SPSOAPAD,
}


def recipe(name: str, /, **options: Any) -> Method:
    """A named method with some options set, to give to `Tracker` or `track`.

    Args:
        name: One of `METHODS`.
        options: Each goes to the part that has it; `optimizer=` may be a name. Where two parts have
            it, say which: `**{"response.clusters": 3}` or `response={"clusters": 3}`.

    Raises:
        InputError: If the name or an option is unknown, ambiguous or out of range.

    Example:
        >>> driftopt.tracking.recipe("dnsga2-a", zeta=0.5).response
        RandomImmigrants(zeta=0.5)
    """
    method = lookup("method", name, METHODS)()
    if isinstance(options.get("optimizer"), str):
        options["optimizer"] = lookup("optimizer", options["optimizer"], OPTIMIZERS)()
    return configure(name, method, options)


def describe(setting: Any) -> Any:
    """A part and its settings as JSON. Other objects are only named."""
    if isinstance(setting, Part):
        inner = {key: describe(each) for key, each in setting.settings().items()}
        return {"part": type(setting).__name__, "settings": inner}
    if setting is None or isinstance(setting, str | int | float):
        return setting
    return {"object": type(setting).__name__}


def rebuild(description: Any) -> Any:
    """The inverse of `describe`, among the parts that this process has defined."""
    if not isinstance(description, dict):
        return description
    kinds = [Part]
    for kind in kinds:
        kinds.extend(kind.__subclasses__())
    matches = [kind for kind in kinds if kind.__name__ == description.get("part")]
    if len(set(matches)) != 1:
        raise InputError(
            f"The saved method uses your own {description.get('part') or description['object']}. "
            "Pass the same method again: Tracker.load(path, method=...)."
        )
    return matches[0](**{key: rebuild(each) for key, each in description["settings"].items()})
