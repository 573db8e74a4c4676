"""Advice and backtests as tables and sentences, for the terminal and for the page."""

from collections.abc import Iterable, Sequence
from typing import Any

from driftopt.advising.advice import Advice, Estimate
from driftopt.advising.advisor import Advisor
from driftopt.advising.backtest import Backtest
from driftopt.reports.tables import Table, Text, one_line, terminal

SHOWN_OPTIONS = 12
SHOWN_CHUNKS = 30


def shown(value: Any, digits: int = 6) -> str:
    """A setting or a result. Large numbers are written out, not with an exponent."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 10**digits / 10 <= abs(value) < 1e15 else f"{value:.{digits}g}"


def interval(estimate: Estimate) -> str:
    return "" if estimate.low is None else f"{shown(estimate.low, 4)} to {shown(estimate.high, 4)}"


def context_text(advice: Advice) -> str:
    return ", ".join(f"{name} = {shown(value)}" for name, value in advice.context.items())


def settings_table(advisor: Advisor, advice: Advice) -> Table:
    space, rows = advisor.space, []
    for i, (name, value) in enumerate(advice.settings.items()):
        before = advice.current[name]
        if space.choice[i]:
            change, allowed = "" if value == before else "other", "levels"
        else:
            change = "" if shown(value) == shown(before) else f"{value - before:+.4g}"
            allowed = f"{shown(space.lower[i])} to {shown(space.upper[i])}"
            allowed += f" by {space.steps[i]:g}" * bool(space.steps[i] and not space.discrete[i])
        rows.append([name, shown(before), shown(value), change, allowed])
    return _table("Settings", ["Control", "Current", "Advised", "Change", "Bounds"], rows)


def predictions_table(advisor: Advisor, advice: Advice) -> Table:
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
                name,
                ", ".join(filter(None, aims)),
                shown(advice.predicted_current[name].value, 4),
                shown(estimate.value, 4),
                interval(estimate),
                shown(gain.value, 3) if gain else "",
                interval(gain) if gain else "",
                "" if chance is None else f"{chance:.0%}",
            ]
        )
    header = ["Result", "Aim", "Current", "Advised", "90 % of readings", "Gain", "90 % interval"]
    return _table("Predicted", [*header, "Limit met"], rows)


def options_table(advice: Advice) -> Table:
    """Evenly spaced trade-offs, with the advised one among them."""
    count, step = len(advice.options), max(1, (len(advice.options) - 1) / (SHOWN_OPTIONS - 1))
    advised = [i for i, each in enumerate(advice.options) if each.settings == advice.settings][:1]
    rows = [
        [
            f"{i + 1}{' (advised)' * (i in advised)}",
            *(shown(each.value, 4) for each in advice.options[i].predicted.values()),
            *(shown(value) for value in advice.options[i].settings.values()),
        ]
        for i in sorted({*advised, *(round(k * step) for k in range(min(count, SHOWN_OPTIONS)))})
    ]
    table = _table("Trade-offs", ["Option", *advice.predicted, *advice.settings], rows)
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


def advice_text(advisor: Advisor, advice: Advice, width: int | None = None) -> str:
    head = [f"Verdict: {advice.verdict}. {advice.reason}" if advice.verdict else advice.reason]
    head += [each.text for each in advice.reviews]
    head += [f"Context: {context_text(advice)}"] * bool(advice.context)
    tables = [settings_table(advisor, advice), predictions_table(advisor, advice)]
    tables += [options_table(advice)] if advice.options else []
    tables.append(chunks_table(advisor, advice))
    parts = [_lines(head), *(terminal(table, width) for table in tables), _lines(advice.notes)]
    return "\n\n".join(filter(None, parts))


def backtest_text(result: Backtest) -> str:
    rows = [
        [
            target,
            name,
            shown(score.rmse, 4),
            shown(score.mae, 4),
            "" if score.coverage is None else f"{score.coverage:.0%}",
        ]
        for target, scores in result.scores.items()
        for name, score in scores.items()
    ]
    title = f"Predicting each of {len(result.steps)} chunks from the chunks before it"
    header = ["Result", "Predictor", "RMSE", "MAE", "In the 90 % interval"]
    table = terminal(_table(title, header, rows, labels=2))
    return "\n\n".join([table, _lines([*result.findings, *result.notes]), result.caveat])


def _table(title: str, header: list[str], rows: Sequence[list[str]], labels: int = 1) -> Table:
    """Without the columns that are empty in every row."""
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    body = [[Text(row[i]) for i in used] for row in rows]
    return Table(title, [header[i] for i in used], labels, body)


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(map(one_line, texts))
