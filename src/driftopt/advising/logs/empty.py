"""An advisor from the options alone, for planning trials before there is any log."""

from typing import Any

import numpy as np
import polars as pl

from driftopt.advising.advisor import Advisor
from driftopt.advising.logs.intake import Remarks, Source, find_categories
from driftopt.advising.logs.plan import LogPlan
from driftopt.advising.logs.question import Arguments, Question
from driftopt.advising.logs.variables import level_values, settle_space
from driftopt.core.errors import InputError
from driftopt.files.read import read_table
from driftopt.files.table import Dialect


class EmptyLogbook:
    """Like a `Logbook` without files. Bounds and levels are declared, or the candidates'."""

    def __init__(self, options: dict[str, Any], question: Question) -> None:
        self.plan = plan = LogPlan().updated(options).with_default_time()
        sources = []
        if question.candidates:
            dialect = Dialect(encoding=options.get("encoding"), decimal=options.get("decimal"))
            table = read_table(question.candidates, plan.control, dialect)
            sources.append(Source(table, plan.control))
        for name in [] if sources else plan.control:
            if name not in plan.ranges and not plan.levels.get(name):
                raise InputError(
                    f"There is no log to show the range of {name}. Give --bounds {name}=LOW:HIGH, "
                    f"--choice {name}=A,B or --candidates."
                )
        categories = find_categories(plan, sources, [])
        log = pl.DataFrame(
            schema={name: pl.String if name in categories else pl.Float64 for name in plan.inputs}
        )
        arguments = Arguments(question, plan, log, None, sources[0] if sources else None)
        named, remarks = arguments.named(), Remarks()
        levels = level_values(plan, log, named, remarks)
        self.arguments = arguments.for_recommend(levels)
        self.advisor = Advisor(
            settle_space(plan, log, np.zeros(0, dtype=bool), levels, named, remarks),
            context={name: "category" if name in levels else "number" for name in plan.context},
            seed=plan.seed,
            **plan.aims,
        )
