"""Each control's kind and range: as declared, or else as the data show them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from driftopt.advising.logs.intake import Remarks
from driftopt.advising.logs.plan import Plan
from driftopt.advising.record import MAX_LEVELS
from driftopt.advising.tables.labels import look_alikes, plain_levels
from driftopt.advising.tables.suspects import far_from_rest
from driftopt.core.arrays import Array
from driftopt.core.errors import InputError
from driftopt.core.space import Choice, Integer, Space, Variable


def level_values(
    plan: Plan, log: pl.DataFrame, named: Mapping[str, list[Any]], remarks: Remarks
) -> dict[str, dict[str, Any]]:
    """For each column of levels, the level that each label stands for."""
    levels = {}
    for name in (name for name in plan.inputs if log[name].dtype == pl.String):
        labels = plan.levels.get(name) or sorted({*log[name].unique(), *named.get(name, ())})
        if len(labels) > MAX_LEVELS:
            raise InputError(
                f"{name} holds {len(labels):,} different texts, such as {labels[0]!r}. It is not "
                f"a column of numbers, and a choice has at most {MAX_LEVELS:,} levels."
            )
        levels[name] = dict(zip(labels, plain_levels(labels), strict=True))
        if name not in plan.levels:
            remarks.notes.append(f"{name} holds text, so it is a choice of {len(labels)} levels.")
        for group in look_alikes(labels):
            spellings = " and ".join(map(repr, group))
            remarks.warnings.append(f"{name} has {spellings}; they count as different levels.")
    return levels


def settle_space(
    plan: Plan,
    log: pl.DataFrame,
    levels: dict[str, dict[str, Any]],
    named: Mapping[str, list[Any]],
    remarks: Remarks,
) -> Space:
    """`named` has values that the user put forward, such as candidates: a default covers them."""
    variables: dict[str, Variable] = {}
    ranges, kinds, seen, whole = plan.ranges, plan.kinds, [], []
    for name in plan.control:
        if name in levels:
            variables[name] = Choice(levels[name].values())
            continue
        logged, extra = log[name].to_numpy(), named.get(name, [])
        low, high = ranges.get(name) or _range_seen(logged, extra)
        if name not in ranges:
            seen.append(f"{name} {low:g} to {high:g}")
        if name not in kinds and not any(name in rule for rule in plan.rule):
            whole += [name] * (
                low < high and not (np.append(logged, [low, high, *extra]) % 1).any()
            )
        if name not in whole and kinds.get(name) != "integer":
            variables[name] = low, high
        elif math.ceil(low) <= math.floor(high):
            variables[name] = Integer(math.ceil(low), math.floor(high))
        else:
            raise InputError(f"{name} is an integer, but none lies from {low:g} to {high:g}.")
    if seen:
        remarks.notes.append(f"Bounds are the range seen in the data: {'; '.join(seen)}.")
    if whole:
        remarks.notes.append(
            f"Only whole numbers were logged for {', '.join(whole)}, so the advice keeps to "
            "whole numbers (--real NAME lifts that)."
        )
    return Space(variables)


def _range_seen(logged: Array, extra: list[float]) -> tuple[float, float]:
    """Without wild values: one sentinel must not open a range in which the plant never ran."""
    values = np.append(logged[~far_from_rest(logged)], extra)
    return float(values.min()), float(values.max())
