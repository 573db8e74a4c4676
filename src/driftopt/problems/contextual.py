"""A family of plants with measured context and unmeasured change, whose optima are known.

Causes place the floor of each basin. An objective is a sum of terms that are each least there:
walls along rotated axes, a push against the bounds that the floor rests on, and the price of each
active constraint times its slack. Integers and choices add a cost of their own and move the floor.
With several objectives the floor is a bent line or sheet, and objective j also rises with the
distance along it from corner j. So the Pareto set is the part of it between the corners.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftopt.core.errors import InputError, check_number, lookup
from driftopt.core.sampling import latin_hypercube, simplex_lattice
from driftopt.core.space import Choice, Integer, Space, Variable
from driftopt.problems.causes import Causes
from driftopt.problems.noise import Noise
from driftopt.problems.shapes import orthogonal, squares, times
from driftopt.problems.simulated import Simulated


def _lopsided(V: np.ndarray) -> np.ndarray:
    return V**2 * (1 + 0.7 * np.tanh(V))


def _exponential(V: np.ndarray) -> np.ndarray:
    return 2 * (np.expm1(V) - V)


def _saturating(V: np.ndarray) -> np.ndarray:
    return 2.5 * V**2 / (1 + V**2 * (1 + 0.4 * np.tanh(V)))


def _kinked(V: np.ndarray) -> np.ndarray:
    sharp = np.arange(V.shape[1]) % 2 == 0
    return np.where(sharp, np.maximum(1.4 * V, -0.6 * V), _lopsided(V))


WALLS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "lopsided": _lopsided,
    "exponential": _exponential,
    "saturating": _saturating,
    "kinked": _kinked,
}
#: For each number of objectives: where along the floor each is least, and how finely it is sampled.
CORNERS = {
    1: np.zeros((1, 0)),
    2: np.array([[-0.5], [0.5]]),
    3: np.array([[-0.5, -0.433], [0.5, -0.433], [0, 0.433]]),
}
DIVISIONS = {2: 499, 3: 40}
CHANGES = ("still", "drift", "drift", "walk", "jumps", "recurring", "drift+jumps+recurring")
LEVELS = ("a", "b", "c")


@dataclass(frozen=True)
class PlantState:
    """The causes' effects at one time."""

    floors: np.ndarray  # a row for each basin
    depths: np.ndarray
    middle: np.ndarray  # of the leading variables, which set the position along the front
    steepness: np.ndarray  # of each wall
    tension: np.ndarray  # a constraint's price if positive, and else its slack
    integers: np.ndarray  # their best values, were they real
    levels: np.ndarray  # the cost of each level of each choice
    offsets: np.ndarray
    gains: np.ndarray


class Contextual(Simulated):
    """`seed` picks the instance, and with it every trait that is None. `traits` lists them."""

    def __init__(
        self,
        n_variables: int | None = None,
        seed: int = 0,
        n_t: float = 1,
        n_objectives: int | None = None,
        contexts: int | None = None,
        idle: bool | None = None,
        motion: str | None = None,
        unmeasured: float | None = None,
        walls: str | None = None,
        condition: float | None = None,
        basins: int | None = None,
        on_bounds: bool | None = None,
        constraints: int | None = None,
        noise: float | None = None,
        failures: bool | None = None,
        integers: int | None = None,
        choices: int | None = None,
    ) -> None:
        rng = np.random.default_rng([check_number("seed", seed, 0, whole=True), 0, 6])
        self.traits: dict[str, Any] = {}

        def trait(name: str, given: Any, draws: tuple[Any, ...], *limits: float) -> Any:
            drawn = draws[rng.integers(len(draws))]  # always, so that the other draws stay
            value = drawn if given is None else given
            if limits:
                value = check_number(name, value, *limits, whole=isinstance(drawn, int))
            elif not isinstance(value, type(drawn)):
                raise InputError(f"{name} must be a value such as {drawn!r}, not {value!r}.")
            self.traits[name] = value
            return value

        def fitting(most: int, *draws: int) -> tuple[int, ...]:
            return tuple(min(each, most) for each in draws)

        objectives = fitting(3 if n_variables != 2 else 2, 1, 1, 1, 1, 1, 2, 2, 2, 3)
        m = trait("n_objectives", n_objectives, objectives, 1, 3)
        sizes = tuple(max(each, m) for each in (2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 8, 8, 12, 20))
        n = trait("n_variables", n_variables, sizes, max(m, 2), 100)
        spare = n - max(m, 2)  # so many variables need not be real
        integers = trait("integers", integers, fitting(spare, 0, 0, 0, 0, 1, 2), 0, spare)
        spare -= integers
        choices = trait("choices", choices, fitting(spare, 0, 0, 0, 0, 1), 0, spare)
        contexts = trait("contexts", contexts, (0, 1, 1, 1, 2, 2, 3), 0, 3)
        idle = trait("idle", idle, (False, contexts > 1))
        motion = trait("motion", motion, CHANGES if contexts else CHANGES[1:])
        weights = (0.2, 0.4, 0.8) if contexts else (1.0, 1.0, 1.5)
        unmeasured = trait("unmeasured", unmeasured, weights, 0, 10)
        self._wall = lookup("walls", trait("walls", walls, tuple(WALLS)), WALLS)
        condition = trait("condition", condition, (3.0, 10.0, 30.0, 100.0), 1, 1e6)
        basins = trait("basins", basins, (1, 1, 1, 1, 2, 3), 1, 10)
        on_bounds = trait("on_bounds", on_bounds, (False, False, True))
        constraints = trait("constraints", constraints, (0, 0, 0, 1, 2), 0, 10)
        noise = trait("noise", noise, (0.0, 0.0, 0.0, 0.0, 0.01, 0.04), 0, 10)
        self._fails = trait("failures", failures, (False, False, False, False, True))

        # The columns: leading reals, the other reals, integers, choices.
        reals = n - integers - choices
        self._cuts = [m - 1, reals, reals + integers]
        k = reals - (m - 1)
        space = _space(rng, reals, integers, choices)
        self._lay_out_floors(rng, k, m, basins, on_bounds, integers, choices)
        self._lay_out_costs(rng, k, m, condition, constraints)
        levels = choices * len(LEVELS)
        sections = [basins * k, basins, m - 1, k, constraints, integers, levels, m, m]  # of a state
        self._sections = np.cumsum(sections)
        n_t = check_number("n_t", n_t, 1e-6)
        size = sum(sections)
        self._causes = Causes(seed, n_t, size, contexts, idle, motion, unmeasured)
        self._units = 10 ** rng.uniform(-2, 3, m + constraints)
        self.scale = self._units[:m]
        self.schedule = {"n_t": n_t, "changes": 19, "first": 20 + 2 * n, "length": 10}
        super().__init__(
            space,
            [f"f{j}" for j in range(1, m + 1)],
            constraints,
            Noise(noise * self._units, seed),
            self._causes.context if contexts else None,
        )

    def _lay_out_floors(
        self,
        rng: np.random.Generator,
        k: int,
        m: int,
        basins: int,
        on_bounds: bool,
        integers: int,
        choices: int,
    ) -> None:
        # In every variable the basins take different slices of the range, so they lie apart.
        self._homes = 2.4 * (latin_hypercube(rng, basins, k) - 0.5) * (1 if basins > 1 else 0.6)
        self._reach = np.full(k, 0.42)
        pinned = min((k + 1) // 3, 3) * on_bounds  # these rest on a bound about half of the time
        self._reach[:pinned] = 0.65
        self._homes[:, :pinned] = np.where(self._homes[:, :pinned] > 0, 1.1, -1.1)
        self._bends = 0.5 * rng.standard_normal((2 * (m - 1), k))
        self._tilt = 0.4 * rng.standard_normal((k, m - 1)) / np.sqrt(k)
        self._integer_shifts = 0.6 * rng.standard_normal((integers, k))
        self._level_shifts = 0.3 * rng.standard_normal((choices, len(LEVELS), k))

    def _lay_out_costs(
        self, rng: np.random.Generator, k: int, m: int, condition: float, constraints: int
    ) -> None:
        curvatures = rng.permutation(np.geomspace(1, condition, k))
        rotation = orthogonal(rng.standard_normal((k, k)))
        self._axes = 3 * rotation * np.sqrt(curvatures / curvatures.mean())
        self._shares = rng.uniform(0.5, 1.5, (k, m)) / k
        self._flattening = rng.uniform(0.1, 2.5)  # the front is convex if small, and else concave
        self._zeros = rng.uniform(-5, 10, m)
        normals = rng.standard_normal((k, constraints + 1))  # the last is the failed region's
        # The last variable never rests on a bound, and one way along it eases every constraint.
        normals[-1] = (1 + abs(normals[-1])) * rng.choice([-1, 1])
        self._normals = normals / np.linalg.norm(normals, axis=0)
        self._warps = rng.standard_normal((k, constraints)) / np.sqrt(k)

    def _state(self, t: float) -> PlantState:
        parts = np.split(self._causes.effects(t), self._sections[:-1])
        floors, depths, middle, steepness, tension, integers, levels, offsets, gains = parts
        tension = np.tanh(tension)
        tension[:1] += 1  # the first constraint is always active; the others come and go
        return PlantState(
            self._homes + 0.8 * floors.reshape(self._homes.shape),
            0.3 * depths,
            0.5 + 0.2 * np.tanh(middle),
            np.exp(0.4 * steepness),
            tension,
            0.5 + 0.45 * np.tanh(integers),
            0.3 * levels.reshape(-1, len(LEVELS)),
            self._zeros + 0.8 * offsets,
            np.exp(0.25 * gains),
        )

    def _floors(
        self, state: PlantState, X: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row: its position, where the basins' floors would lie if there were no bounds,
        and the cost of its integers and choices.
        """
        leading, _, integers, _ = np.split(self.space.to_unit(X), self._cuts, axis=1)
        position = 2 * (leading - state.middle)
        astray = integers - state.integers
        shift = times(np.hstack([position, np.cos(3 * position) - 0.5]), self._bends)
        shift += times(astray, self._integer_shifts)
        cost = 2 * squares(astray)
        for i, level in enumerate(X[:, self._cuts[2] :].astype(int).T):
            shift += self._level_shifts[i, level]
            cost += state.levels[i, level]
        return position, 0.5 + self._reach * np.tanh(state.floors[:, None] + shift), cost

    def values(self, X: np.ndarray, t: float) -> np.ndarray:
        state, m = self._state(t), len(self.objectives)
        position, floors, discrete_cost = self._floors(state, X)
        U = self.space.to_unit(X)[:, self._cuts[0] : self._cuts[1]]
        blend, total = np.zeros((len(X), m + U.shape[1])), np.zeros((len(X), 1))
        for floor, depth in zip(floors, state.depths, strict=True):
            inside = floor.clip(0, 1)
            D = U - inside
            push = 6 * (D * (inside - floor)).sum(axis=1, keepdims=True)
            walls = times(self._wall(times(D, self._axes)) * state.steepness, self._shares)
            weight = 1 / (squares(D)[:, None] ** 2 + 1e-30)  # on its floor a basin alone counts
            blend += weight * np.hstack([walls + push + depth, D])
            total += weight
        costs, D = np.split(blend / total, [m], axis=1)

        across = times(D, self._normals)
        G = 3 * across[:, :-1] + np.sin(3 * times(D, self._warps)) ** 2
        G += np.minimum(state.tension, 0) - 1e-9  # rounding must leave the optimum feasible
        costs += (discrete_cost - 0.2 * (G * np.maximum(state.tension, 0)).sum(axis=1))[:, None]
        costs /= m  # a random point then lies about one front's width behind the front
        position += times(D, self._tilt)
        distances = ((position[:, None] - CORNERS[m]) ** 2).sum(axis=2)
        costs += np.tanh(self._flattening * distances / 2) / np.tanh(self._flattening / 2)
        values = self._units * np.hstack([state.offsets + state.gains * costs, G])
        if self._fails:
            values[across[:, -1] > 0.2] = np.nan
        return values

    def pareto_set(self, t: float) -> np.ndarray:
        state, m = self._state(t), len(self.objectives)
        shares = simplex_lattice(m, DIVISIONS[m]) / DIVISIONS[m] if m > 1 else np.ones((1, 1))
        U = np.zeros((len(shares), len(self.space)))
        leading, reals, integers, choices = np.split(U, self._cuts, axis=1)  # views of U
        leading[:] = state.middle + shares @ CORNERS[m] / 2
        integers[:] = state.integers
        choices[:] = (state.levels.argmin(axis=1) + 0.5) / len(LEVELS)
        reals[:] = self._floors(state, self.space.from_unit(U))[1][state.depths.argmin()]
        return self.space.from_unit(U)


def _space(rng: np.random.Generator, reals: int, integers: int, choices: int) -> Space:
    widths = 10 ** rng.uniform(-2, 3, reals)
    lows = widths * rng.uniform(-1, 3, reals)
    variables: list[Variable] = list(zip(lows.tolist(), (lows + widths).tolist(), strict=True))
    variables += [Integer(1, high) for high in rng.integers(4, 13, integers).tolist()]
    variables += [Choice(LEVELS)] * choices
    return Space({f"x{i}": each for i, each in enumerate(variables, 1)})
