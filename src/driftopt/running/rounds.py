"""Enough rows for all who measure at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.tracking.tracker import Tracker


def ask_round(
    tracker: Tracker,
    wanted: int,
    limit: int | None,
    context: Mapping[str, float] | None,
    **stated: Any,
) -> Array:
    """The next batch, cut at `limit`, then further rows up to `wanted` while the method has any."""
    X = more = tracker.ask(limit, context, **stated)
    while len(more) and len(X) < wanted:
        more = tracker.ask(wanted - len(X))
        X = np.vstack([X, more])
    return X
