"""Comparing methods over many runs.

`spec` has the keys of a `Study`, `plan` checks and keys its cases, `runner` has the `jobs` run,
`store` keeps what they give and `results` reads it back.
"""

import sys
from typing import TYPE_CHECKING

from driftopt.core.lazy import lazy_names
from driftopt.running import indicators
from driftopt.running.outcome import Outcome

if TYPE_CHECKING:
    from driftopt.studies.results import Results as Results
    from driftopt.studies.study import Study as Study

__all__ = ["Outcome", "Results", "Study", "indicators"]
__getattr__ = lazy_names(__name__, {"Results": "results", "Study": "study"})
sys.modules[f"{__name__}.indicators"] = indicators  # so that `import` finds it, as with os.path
