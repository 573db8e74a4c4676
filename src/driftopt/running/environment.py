"""What one environment of a run delivered."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from driftopt.core.arrays import Array
from driftopt.data.columns import free_name
from driftopt.tracking.choosing import Pick
from driftopt.tracking.front import Front, PredictedFront

_COUNTS = ("evaluations", "generations", "failures", "alarms")
ERRORS = ("offline_error", "error_before_change")


@dataclass(frozen=True, eq=False)
class TrueResult:
    """An uncounted evaluation of the settings `x`. F is NaN if it failed."""

    x: Array
    F: Array
    feasible: bool

    @property
    def failed(self) -> bool:
        return math.isnan(self.F[0])

    @property
    def status(self) -> str:
        return "failed" if self.failed else "feasible" if self.feasible else "infeasible"


@dataclass(frozen=True, eq=False)
class Environment:
    """One stretch without a change. A score is NaN without a true front or a feasible point."""

    index: int
    t: float
    front: Front
    evaluations: int
    generations: int
    failures: int
    alarms: int  # changes that the tracker detected or was told of; a new context is none
    igd: float = math.nan
    ms: float = math.nan
    context: dict[str, float] = field(default_factory=dict)
    predicted: PredictedFront | None = None
    predicted_igd: float = math.nan  # by the true values of the predicted points
    followed: TrueResult | None = None  # the recommended settings
    held: TrueResult | None = None  # those of never changing
    offline_error: float | None = None  # both None but for one objective with a known optimum
    error_before_change: float | None = None

    @property
    def feasible(self) -> bool:
        """Whether any point that meets the constraints was delivered."""
        return bool(self.front.feasible.any())

    @property
    def basis(self) -> str:
        """Which front `recommended` is from: the "predicted", unless only the other is feasible."""
        usable = self.predicted and (self.predicted.assured or not self.feasible)
        return "predicted" if usable else "measured"

    @property
    def recommended(self) -> Pick | None:
        """The settings to run at: the best point, or the knee of several."""
        front = self.predicted if self.basis == "predicted" else self.front
        return front.pick() if front else None

    def columns(self, predicted: bool = False) -> dict[str, list[Any]]:
        """The measured or the predicted points by name, after the time and the context."""
        front = self.predicted if predicted else self.front
        if front is None:
            return {}
        own: dict[str, Any] = {"environment": self.index, "t": self.t}
        own |= {"basis": "predicted"} if predicted else {}
        return front.columns(**beside(own, self.context))

    def summary(self) -> dict[str, Any]:
        """The counts and scores."""
        scores = ("igd", "ms") if self.predicted is None else ("igd", "ms", "predicted_igd")
        errors = () if self.offline_error is None else ERRORS
        return {
            "environment": self.index,
            **{name: getattr(self, name) for name in ("t", *_COUNTS, *scores, *errors)},
            "points": len(self.front),
            "feasible": self.feasible,
        }

    def to_tree(self) -> dict[str, Any]:
        tree = vars(self) | {"front": [self.front.X, self.front.F, self.front.G]}
        tree["assured"] = self.front.assured
        if self.predicted is not None:
            names = ("X", "F", "G", "low", "high", "assured")
            tree["predicted"] = {name: getattr(self.predicted, name) for name in names}
        return tree | {name: tree[name] and vars(tree[name]) for name in ("followed", "held")}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], like: Front) -> "Environment":
        """`like` lends the fronts its space, objectives and limits."""
        X, F, G = tree["front"]
        tree = dict(tree)
        assured = tree.pop("assured", True)
        parts: dict[str, Any] = {"front": replace(like, X=X, F=F, G=G, assured=assured)}
        if tree.get("predicted"):
            parts["predicted"] = PredictedFront(**vars(like) | tree["predicted"])
        parts |= {name: TrueResult(**tree[name]) for name in ("followed", "held") if tree.get(name)}
        return cls(**tree | parts)


def beside(own: dict[str, Any], users: dict[str, Any]) -> dict[str, Any]:
    """Both sets of columns. One of our names that the user has taken gets an underscore."""
    return {free_name(name, users): value for name, value in own.items()} | users
