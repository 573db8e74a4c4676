"""A plant that holds its settings leaves a log that shows no effect of them."""

import numpy as np

from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request

TRY = "Trials would tell: plan them with `driftopt suggest`, or `Advisor.suggest` in Python."
FEWEST_ROWS = 10
STILL = 0.1  # of a control's deviation over the whole log


def stalled(model: DriftingProcess, request: Request) -> tuple[str, ...]:
    """A warning if no free control has varied in the last fifth of the log, or its latest chunk."""
    history, free = model.history, np.flatnonzero(request.upper > request.lower)
    rows = len(history.chunks)
    spreads = history.inputs[:: 1 + rows // 100_000, free].std(axis=0)
    latest = rows - int(history.chunks.searchsorted(history.chunks[-1]))
    for count in sorted({rows // 5, latest}, reverse=True):
        lately = history.inputs[rows - count :, free]
        if count >= FEWEST_ROWS and len(free) and (lately.std(axis=0) <= STILL * spreads).all():
            return (
                f"The controls have stopped varying: the last {count:,} rows cannot show whether "
                f"the best settings have moved. {TRY}",
            )
    return ()
