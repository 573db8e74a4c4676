"""Advice and backtests as tables and sentences, for the terminal and for the page."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from driftopt.advising.advice import Advice, Trial
from driftopt.advising.advisor import Advisor
from driftopt.advising.backtest import Backtest
from driftopt.reports.rounding import Rounding, percent, shown
from driftopt.reports.tables import Table, Text, one_line, terminal

SHOWN_OPTIONS = 12
SHOWN_CHUNKS = 30


def context_text(advice: Advice, rounding: Rounding) -> str:
    return ", ".join(
        f"{name} = {rounding.with_unit(name, rounding.setting(name, value))}"
        for name, value in advice.context.items()
    )


def settings_table(advisor: Advisor, advice: Advice, rounding: Rounding) -> Table:
    space, rows = advisor.space, []
    for i, (name, value) in enumerate(advice.settings.items()):
        before, after = (rounding.setting(name, x) for x in (advice.current[name], value))
        if space.choice[i]:
            change, allowed = "" if after == before else "other", "levels"
        else:
            step = Decimal(after) - Decimal(before)  # so that the row adds up as printed
            change = f"{step:+f}" if step else ""
            ends = (rounding.setting(name, float(x[i])) for x in (space.lower, space.upper))
            allowed = " to ".join(ends)
            allowed += f" by {space.steps[i]:g}" * bool(space.steps[i] and not space.discrete[i])
        rows.append([rounding.label(name), before, after, change, allowed])
    return _table("Settings", ["Control", "Current", "Advised", "Change", "Bounds"], rows)


def predictions_table(advisor: Advisor, advice: Advice, rounding: Rounding) -> Table:
    rows = []
    for name, estimate in advice.predicted.items():
        low, high = advisor.record.limits.get(name, (None, None))
        aim = advisor.record.objectives.directions.get(name, "")
        aims = [aim if isinstance(aim, str) else f"= {aim:g}"]
        aims += [f"{s} {end:g}" for s, end in [(">=", low), ("<=", high)] if end is not None]
        gain = advice.gain.get(name) if advice.settings != advice.current else None
        chance = advice.limit_probability.get(name)
        rows.append(
            [
                rounding.label(name),
                ", ".join(filter(None, aims)),
                rounding.result(name, advice.predicted_current[name].value),
                rounding.result(name, estimate.value),
                rounding.interval(name, estimate),
                rounding.change(name, gain.value) if gain else "",
                rounding.interval(name, gain) if gain else "",
                "" if chance is None else percent(chance),
            ]
        )
    header = ["Result", "Aim", "Current", "Advised", "90 % of readings", "Gain", "90 % interval"]
    return _table("Predicted", [*header, "Limit met"], rows)


def trials_table(trials: Sequence[Trial], rounding: Rounding) -> Table:
    """Of those that look the same once rounded, only the first."""
    distinct: dict[tuple[str, ...], Trial] = {}
    for trial in trials:
        distinct.setdefault(tuple(rounding.setting(*each) for each in trial.items()), trial)
    rows = [
        [str(number), *settings, *map(percent, trial.limit_probability.values()), trial.purpose]
        for number, (settings, trial) in enumerate(distinct.items(), 1)
    ]
    limits = [f"{name} within limit" for name in trials[0].limit_probability]
    header = ["Trial", *map(rounding.label, trials[0]), *limits, "Purpose"]
    return _table("Trials", header, rows)


def options_table(advice: Advice, rounding: Rounding) -> Table:
    """Evenly spaced trade-offs, with the advised one among them."""
    count, step = len(advice.options), max(1, (len(advice.options) - 1) / (SHOWN_OPTIONS - 1))
    advised = [i for i, each in enumerate(advice.options) if each.settings == advice.settings][:1]
    rows = [
        [
            f"{i + 1}{' (advised)' * (i in advised)}",
            *(rounding.result(n, each.value) for n, each in advice.options[i].predicted.items()),
            *(rounding.setting(*each) for each in advice.options[i].settings.items()),
        ]
        for i in sorted({*advised, *(round(k * step) for k in range(min(count, SHOWN_OPTIONS)))})
    ]
    names = map(rounding.label, [*advice.predicted, *advice.settings])
    table = _table("Trade-offs", ["Option", *names], rows)
    if len(rows) < count:
        table.notes.append(f"{len(rows)} of {count} options; --json lists all.")
    return table


def chunks_table(advisor: Advisor, advice: Advice) -> Table:
    chunks = list(zip(advisor.chunks, advice.weights, strict=True))
    earlier, latest = chunks[:-SHOWN_CHUNKS], chunks[-SHOWN_CHUNKS:]
    lines = [(chunk.label, chunk.rows, weight) for chunk, weight in latest]
    if earlier:
        sums = sum(chunk.rows for chunk, _ in earlier), sum(weight for _, weight in earlier)
        lines.insert(0, (f"{len(earlier):,} earlier (see --json)", *sums))
    rows = [[name, f"{count:,}", f"{weight:.1%}"] for name, count, weight in lines]
    return _table("Chunks, oldest first", ["Chunk", "Rows", "Weight"], rows)


def advice_text(
    advisor: Advisor, advice: Advice, rounding: Rounding, width: int | None = None
) -> str:
    head = [f"Verdict: {advice.verdict}. {advice.reason}" if advice.verdict else advice.reason]
    head += [each.text for each in advice.reviews]
    head += [f"Context: {context_text(advice, rounding)}"] * bool(advice.context)
    tables = [
        settings_table(advisor, advice, rounding),
        predictions_table(advisor, advice, rounding),
    ]
    tables += [options_table(advice, rounding)] if advice.options else []
    tables.append(chunks_table(advisor, advice))
    parts = [_lines(head), *(terminal(table, width) for table in tables), _lines(advice.notes)]
    return "\n\n".join(filter(None, parts))


def backtest_table(result: Backtest) -> Table:
    rows = [
        [
            target,
            name,
            shown(score.rmse, 3),
            shown(score.mae, 3),
            "" if score.coverage is None else f"{score.coverage:.0%}",
        ]
        for target, scores in result.scores.items()
        for name, score in scores.items()
    ]
    title = f"Predicting each of {len(result.steps)} chunks from the chunks before it"
    header = ["Result", "Predictor", "RMSE", "MAE", "In the 90 % interval"]
    return _table(title, header, rows, labels=2)


def backtest_text(result: Backtest) -> str:
    table = terminal(backtest_table(result))
    return "\n\n".join([table, _lines([*result.findings, *result.notes]), result.caveat])


def _table(title: str, header: list[str], rows: Sequence[list[str]], labels: int = 1) -> Table:
    """Without the columns that are empty in every row."""
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    body = [[Text(row[i]) for i in used] for row in rows]
    return Table(title, [header[i] for i in used], labels, body)


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(map(one_line, texts))
