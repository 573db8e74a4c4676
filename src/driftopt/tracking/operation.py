"""Where the plant is, and what binds its next row: steps, rules and pins."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from driftopt.core.arrays import Array, Indices, Mask
from driftopt.core.errors import InputError, check_number, lookup
from driftopt.core.space import Space
from driftopt.data.reach import no_value, reach
from driftopt.data.rules import Rules
from driftopt.tracking.pending import Pending
from driftopt.tracking.region import Region
from driftopt.tracking.transform import Transform

ROUNDED = 1e-3  # of a range; told settings that are so near to those asked for count as those
MAX_RETREATS = 1_000


class Operation:
    """Rows run in the order of their ids. A failed row has run, and a cancelled one has not.

    A row that is still out may yet be cancelled. So the next one keeps within a step of each of
    them, and of the last that surely ran.
    """

    def __init__(
        self,
        transform: Transform,
        rules: Sequence[str],
        max_move: Mapping[str, float] | None,
        safe: bool,
    ) -> None:
        if not isinstance(safe, bool):
            raise InputError(f"safe must be true or false, not {safe!r}.")
        space = transform.space
        self.transform, self.safe = transform, safe
        self.rules = Rules(rules, space, transform.roles.context)
        self.max_move = {
            name: check_number(f"max_move of {name}", step, 0)
            for name, step in _by_variable(
                "max_move", {} if max_move is None else max_move, space
            ).items()
        }
        self.stepwise = safe or bool(self.max_move)  # whether it matters where the plant is
        # Whether any row may be ruled out. A value to hit needs the same methods, so it counts.
        self.binds = self._always_binds = self.stepwise or bool(self.rules or transform.task.goals)
        self.pinned: dict[str, Any] = {}
        self.places = np.zeros((0, len(space)))  # the last row that ran: as asked, and as told
        self.last_id = -1
        self.retreats: dict[int, str] = {}  # the latest, by id, with their reasons

    def check_method(self, name: str, is_able: bool) -> None:
        if self.transform.task.goals and not is_able:
            raise InputError(
                f"A value to hit needs the method auto or bayes. For {name}, minimize a formula "
                "such as abs(pH - 7)."
            )
        given = {"safe": self.safe, "max_move": self.max_move, "rules": self.rules}
        for option, value in (given | {"pinned": self.pinned}).items():
            if value and not is_able:
                raise InputError(
                    f"{option} needs the method auto or bayes, which can keep every row within "
                    f"it. {name} cannot."
                )

    def within(self, transform: Transform) -> "Operation":
        """The same, within other bounds."""
        other = Operation(transform, self.rules.texts, self.max_move, self.safe)
        other.restore(self.to_tree())
        return other

    def move_to(self, settings: Any, last_id: int, name: str) -> None:
        """The plant is at these settings, whatever the rows up to `last_id` were."""
        self.places = self.transform.space.encode(self.transform.checked_point(settings, name))
        self.last_id = last_id

    def pin(self, pinned: Any, pending: Pending) -> None:
        """Hold variables at these values, or with None where the latest row has them."""
        space, latest = self.transform.space, self.anchors(pending)[-1:]
        pinned = _by_variable("pinned", pinned, space)
        values = {name: value for name, value in pinned.items() if value is not None}
        for name in pinned if not len(latest) else ():
            if name not in values:
                raise InputError(f"{name} has no setting yet to be pinned at. Give it a value.")
        others = space.decode(
            latest[0].clip(space.lower, space.upper) if len(latest) else space.lower
        )
        point = self.transform.checked_point(others | values, "pinned")
        self.pinned = {name: point[name] for name in pinned}
        self.binds = self._always_binds or bool(self.pinned)

    def as_run(self, asked: Array, told: Array) -> tuple[Array, Array]:
        """The told settings, and those to record. With small margins, a deviation matters."""
        space = self.transform.space
        told = space.nearest(told).clip(space.lower, space.upper)
        at, to, low, high = map(space.log_scaled, (told, asked, space.lower, space.upper))
        rounded = np.abs(at - to) <= ROUNDED * (high - low)
        return told, np.where(rounded.all(axis=1, keepdims=True), asked, told)

    def ran(self, ids: Indices, asked: Array, told: Array) -> None:
        if ids.item(last := ids.argmax()) > self.last_id:
            self.places, self.last_id = np.array([asked[last], told[last]]), ids.item(last)

    def anchors(self, pending: Pending) -> Array:
        """Where the plant may be before the next row, the likeliest last."""
        return np.vstack([self.places, pending.X[pending.ids > self.last_id]])

    def region(self, context: Array, anchors: Array | None = None) -> Region:
        """What the rules and pins allow in this context, within a step of any `anchors`."""
        space, names, rules = (
            self.transform.space,
            self.transform.roles.context,
            self._rules_at(context),
        )
        anchors = self.places[:0] if anchors is None else anchors
        for kept in (anchors, anchors[-1:]):  # if not all can be served, the likeliest is
            region = Region(self.transform, rules, *self._box(kept))
            if (fits := region.lower <= region.upper).all() and len(region.examples):
                return region
        stepped = bool(len(anchors) and self.max_move)
        for i in np.flatnonzero(~fits)[:1]:
            raise no_value(space, i, self.pinned, anchors[-1] if stepped else None)
        at = "".join(f", at {name} = {context[names.index(name)]:g}" for name in self.rules.context)
        raise InputError(
            f"Found no settings that obey the rules ({'; '.join(rules.texts)}) within the bounds"
            f"{', pins and largest moves' if stepped else ' and pins'}{at}."
        )

    def obeyed(self, X: Array, context: Array) -> Mask:
        """Which rows keep to the rules and pins."""
        return Region(self.transform, self._rules_at(context), *self._box(X[:0])).holds(X)

    def note_retreat(self, row: int, constraint: int) -> None:
        """The row with this id retreats from this constraint, or after the last from failure."""
        names = self.transform.results.constraint_names
        risk = f"break the limit on {names[constraint]}" if constraint < len(names) else "fail"
        earlier = dict([*self.retreats.items()][1 - MAX_RETREATS :])
        self.retreats = earlier | {row: f"The settings before it would now probably {risk}."}

    def to_tree(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in ("places", "last_id", "pinned")}
        return state | {"retreats": list(self.retreats.items())}

    def restore(self, tree: dict[str, Any]) -> None:
        self.places = tree["places"].reshape(-1, len(self.transform.space))
        self.pinned, self.last_id = dict(tree["pinned"]), int(tree["last_id"])
        self.retreats = dict(tree["retreats"])
        self.binds |= bool(self.pinned)

    def _rules_at(self, context: Array) -> Rules:
        return self.rules.at(dict(zip(self.transform.roles.context, context.tolist(), strict=True)))

    def _box(self, anchors: Array) -> tuple[Array, Array]:
        space = self.transform.space
        held = np.array([name in self.pinned for name in space.names])
        pins = np.where(held, space.encode(space.decode(space.lower) | self.pinned)[0], np.nan)
        return reach(space, anchors, self.max_move, pins, strict=True)


def _by_variable(option: str, given: Any, space: Space) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{option} is a dict with a value for some variables, not {given!r}.")
    for name in given:
        lookup(f"variable in {option}:", name, space.variables)
    return given
