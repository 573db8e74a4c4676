"""Each control's kind and range: as declared, or else as the data show them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from driftopt.advising.logs.intake import Remarks
from driftopt.advising.logs.plan import LogPlan
from driftopt.advising.record import MAX_LEVELS
from driftopt.core.arrays import Array, Mask
from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Space, Variable
from driftopt.files.header import name_key
from driftopt.files.labels import are_one_word, look_alikes, plain_levels
from driftopt.files.suspects import far_from_rest, of_another_size


def level_values(
    plan: LogPlan, log: pl.DataFrame, named: Mapping[str, list[Any]], remarks: Remarks
) -> dict[str, dict[str, Any]]:
    """For each column of levels, the level that each label stands for."""
    levels = {}
    for name in (name for name in plan.inputs if log[name].dtype == pl.String):
        seen = sorted({*log[name].unique(), *named.get(name, ())})
        labels = plan.levels.get(name) or sorted(seen, key=name_key)
        # Time stamps, or numbers with units attached, must not pass for levels.
        numeric = 2 * sum(each.lstrip("-<>")[:1].isdigit() for each in labels) > len(labels)
        unshared = name not in plan.levels and numeric and len(labels) > max(20, len(log) / 2)
        if unshared or len(labels) > MAX_LEVELS:
            raise InputError(
                f"{name} holds {len(labels):,} different texts, such as {labels[0]!r}, which are "
                f"not numbers. If they are levels (at most {MAX_LEVELS:,}), say --choice {name}."
            )
        levels[name] = dict(zip(labels, plain_levels(labels), strict=True))
        for group in [] if plan.levels.get(name) else look_alikes(labels):
            spellings = " and ".join(map(repr, group))
            if are_one_word(group):
                usual = max(group, key=lambda each: (log[name] == each).sum())
                levels[name] |= dict.fromkeys(group, usual)
                remarks.notes.append(f"In {name}, {spellings} count as one level.")
            else:
                remarks.warnings.append(f"{name} has {spellings}; they count as different levels.")
    if found := [name for name in levels if name not in plan.levels]:
        remarks.notes.append(
            f"Columns with text are taken as unordered levels: {', '.join(found)}."
        )
    return levels


def settle_space(
    plan: LogPlan,
    log: pl.DataFrame,
    usable: Mask,
    levels: dict[str, dict[str, Any]],
    named: Mapping[str, list[Any]],
    remarks: Remarks,
) -> Space:
    """Default bounds cover the `usable` rows and `named`: the user's values, such as candidates."""
    variables: dict[str, Variable] = {}
    ranges, kinds, seen, whole = plan.ranges, plan.kinds, [], []
    for name in plan.control:
        if name in levels:
            variables[name] = Choice(dict.fromkeys(levels[name].values()))
            continue
        logged, extra = log[name].to_numpy()[usable], named.get(name, [])
        if name in ranges:
            low, high = ranges[name]
        else:
            # One sentinel must not open a range in which the plant never ran.
            wild = _wild(name, logged, is_log=name in plan.logged)
            values = np.append(logged[~wild], extra)
            low, high = _on_grid(values, plan.steps.get(name), is_log=name in plan.logged)
            seen.append(f"{name} {low:g} to {high:g}" + ", wild values apart" * bool(wild.any()))
        if len(logged) and name not in kinds and not any(name in rule for rule in plan.rule):
            whole += [name] * (
                low < high and not (np.append(logged, [low, high, *extra]) % 1).any()
            )
        is_integer = name in whole or kinds.get(name) == "integer"
        variables[name] = plan.variable(name, low, high, whole=is_integer)
    if seen:
        remarks.notes.append(f"Bounds are the range seen in the data: {'; '.join(seen)}.")
    if whole:
        remarks.notes.append(
            f"Only whole numbers were logged for {', '.join(whole)}, so the advice keeps to "
            "whole numbers (--real NAME lifts that)."
        )
    return Space(variables)


def _wild(name: str, logged: Array, *, is_log: bool) -> Mask:
    if not len(logged):
        return np.zeros(0, dtype=bool)
    if not is_log:
        return of_another_size(logged)
    wild = logged <= 0
    if wild.all():
        raise InputError(f"{name} is never above 0 in the log, so it cannot be on a log scale.")
    wild[~wild] = far_from_rest(np.log(logged[~wild]))
    return wild


def _on_grid(values: Array, step: float | None, *, is_log: bool) -> tuple[float, float]:
    """Their range, ending on multiples of any step, unless the values show another grid."""
    low, high = float(values.min()), float(values.max())
    if not step or step < 0 or np.allclose(steps := (values - low) / step, steps.round(), 0, 1e-6):
        return low, high
    first, last = (
        max(round(end / step), 1) if is_log else round(end / step) for end in (low, high)
    )
    return float(f"{first * step:.14g}"), float(f"{last * step:.14g}")
