"""What an advisor answers."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Verdict = Literal["move", "keep", "infeasible"]
Grounds = Literal[
    "gain",  # move: it is likely to gain
    "measured_better",  # move: to a candidate that did, though its gain is unsure
    "limits",  # move or infeasible: the current settings do not meet them
    "not_allowed",  # move or infeasible: they break a bound, rule or the like
    "limits_unexplained",  # infeasible: the controls show no effect on what breaks a limit
    "near_best",  # keep
    "small_gain",  # keep: it is less than `min_gain`
    "within_limits",  # keep: there is no objective
    "cannot_tell",  # keep
]


@dataclass(frozen=True)
class Estimate:
    """A value and its 90 % interval. The published methods give no interval."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Option:
    """One trade-off between several objectives."""

    settings: dict[str, Any]
    predicted: dict[str, Estimate]


@dataclass(frozen=True)
class Lag:
    """How late a result follows its causes: in seconds for dates, else in time's unit or rows."""

    delay: float
    """Until it begins to answer."""
    settling: float
    """How gradually it answers from then on."""
    text: str
    """The same in words."""


class Trial(dict[str, Any]):
    """The settings of one trial, as a dict like any other. Its attributes say what it is for."""

    purpose: str
    context: dict[str, Any]
    predicted: dict[str, Estimate]
    """New measurements of the results; empty while there is too little to predict from."""
    limit_probability: dict[str, float]


@dataclass(frozen=True)
class Review:
    """Whether the latest trials, or the latest move, gained what the rows before them predict."""

    objective: str
    settings: dict[str, Any]
    before: dict[str, Any]
    """The settings with which those are compared."""
    predicted: Estimate
    measured: Estimate | None
    """What the new rows alone say of the gain, if anything."""
    came_true: bool | None
    """None if they cannot tell yet."""
    text: str


@dataclass(frozen=True, kw_only=True)
class Advice:
    """Everything is in the user's names, units and signs, and holds for the latest chunk."""

    settings: dict[str, Any]
    predicted: dict[str, Estimate]
    """New measurements at `settings`: objectives, limited columns, formulas, their columns."""
    verdict: Verdict | None
    reason: str
    grounds: Grounds | None = None
    """Which kind of `reason` it is, for programs. None without a verdict."""
    options: list[Option] = field(default_factory=list)
    """With several objectives, the trade-offs, best in the first objective first."""
    context: dict[str, Any]
    covered: bool = True
    """Whether the log has rows in a context like this one."""
    current: dict[str, Any]
    predicted_current: dict[str, Estimate]
    gain: dict[str, Estimate]
    """Each objective's mean improvement over `current`: positive is better, also when minimized.

    For a value to hit, it is how much nearer the mean comes.
    """
    limit_probability: dict[str, float] = field(default_factory=dict)
    """The chance that a new measurement meets each limit (`auto` only)."""
    delays: dict[str, Lag] = field(default_factory=dict)
    """The results that follow their causes late, as given or as estimated (`auto` only)."""
    weights: list[float]
    """Each chunk's share in the model of the first objective, oldest first. They sum to 1."""
    method: str
    warnings: list[str] = field(default_factory=list)
    """Reasons for doubt, such as a context outside the data."""
    notes: list[str] = field(default_factory=list)
    """What was assumed or summarized."""
    reviews: list[Review] = field(default_factory=list, compare=False)
    """After trials or a move, one for each objective in which a gain was predicted."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
