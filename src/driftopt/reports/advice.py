"""The advice as one page for a plant manager."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from driftopt.advising.advice import Advice, Trial
from driftopt.advising.backtest import Backtest
from driftopt.advising.logs.logbook import Logbook
from driftopt.advising.record import Record
from driftopt.core.files import PathLike
from driftopt.data.times import date_text
from driftopt.reports import advice_text as text
from driftopt.reports import log_figures, model_figures
from driftopt.reports.advice_summary import AdviceSummary
from driftopt.reports.hindsight import hindsight
from driftopt.reports.map_figure import map_figure
from driftopt.reports.operating_map import map_table
from driftopt.reports.page import drawing, write_page
from driftopt.reports.rounding import Rounding, rounded
from driftopt.reports.tables import Table

TRIALS = 4
LISTED_CONTROLS = 6  # on the first screen; of more, only those that change


def write_advice_page(
    path: PathLike,
    logbook: Logbook,
    advice: Advice,
    points: Sequence[Advice] = (),
    title: str | None = None,
    backtest: Backtest | None = None,
) -> None:
    """`points` is the operating map. A `backtest` is shown with the model's details."""
    advisor, record, axes = logbook.advisor, logbook.advisor.record, list(logbook.grid)
    rounding = Rounding(advisor, advice, logbook.units, logbook.arguments["candidates"])
    explanation, past, label = advisor.explain(advice), hindsight(advisor), rounding.label
    trials, cautions = _trials(logbook) if advice.verdict else ([], [])
    settings = text.settings_table(advisor, advice, rounding)
    with drawing():
        effects = {
            target: model_figures.effects_figure(
                [each for each in explanation.effects if each.target == target], advice, label
            )
            for target in advice.predicted
            if target not in advice.settings
        }
        write_page(
            path,
            "advice.html",
            title=title or "Advice on settings",
            today=date.today().isoformat(),
            period=_period(record),
            advice=advice,
            summary=AdviceSummary(record, advice, rounding, past),
            context=text.context_text(advice, rounding),
            settings=settings,
            changes=_changes(settings),
            predictions=text.predictions_table(advisor, advice, rounding),
            options=advice.options and text.options_table(advice, rounding),
            trade_offs=advice.options and model_figures.trade_offs_figure(advice, label),
            history=log_figures.readings_figure(record, advice, label),
            past=past,
            foretold=past and log_figures.forecast_figure(record, past, label),
            map=points and map_table(points, axes, rounding),
            map_figure=points and map_figure(points, axes, record, label),
            trials=trials and text.trials_table(trials, rounding),
            cautions=cautions,
            rows=int(record.screening.usable.sum()),
            readings=record.readings(),
            remarks=logbook.remarks,
            left_out=logbook.left_out,
            effects=effects,
            most_panels=model_figures.MAX_PANELS,
            drift=len(advisor.chunks) > 1
            and model_figures.drift_figure(explanation.chunks, list(advice.gain or effects)),
            chunks=text.chunks_table(advisor, advice),
            backtest=backtest,
            scores=backtest and text.backtest_table(backtest),
            label=label,
            rounded=rounded,
        )


def _changes(settings: Table) -> Table:
    """For the first screen: without the bounds, which are the last column."""
    rows = [row[:-1] for row in settings.body]
    listed = [row for row in rows if row[1] != row[2] or len(rows) <= LISTED_CONTROLS]
    notes = ["The other controls stay as they are."] * (len(listed) < len(rows))
    return replace(settings, header=settings.header[:-1], body=listed, notes=notes)


def _trials(logbook: Logbook) -> tuple[list[Trial], list[str]]:
    """With their warnings, which belong beside them and not in the terminal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        trials = logbook.advisor.suggest(TRIALS, **logbook.arguments)
    return trials, [str(each.message) for each in caught if each.category is UserWarning]


def _period(record: Record) -> str:
    if not record.dated:
        return ""
    times = log_figures.row_times(record)
    return f"{date_text(times.min())} to {date_text(times.max())}"
