"""What a tracking run is written as: a summary, one page, and a CSV file for each front."""

from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.files import PathLike, csv_lines, replacing
from driftopt.reports.tables import one_line
from driftopt.running.outcome import Outcome

TABLE_ROWS = 200


def summary(result: Outcome) -> dict[str, Any]:
    """The run as plain values."""
    clock = result.clock
    scores = ["migd", "ms", "evaluations", "failures", "repeats", "seed", "method"]
    if len(result.problem.objectives) <= 5:  # beyond that an exact hypervolume can take hours
        scores += ["mhv", "mhvd"]
    return {
        "problem": result.problem.name,
        **{name: getattr(result, name) for name in scores},
        "population": result.tracker.population,
        "clock": clock.unit,
        **{name: getattr(clock, name) for name in ("n_t", "changes", "first", "length")},
        "generations": result.tracker.generations,
        "noticed": noticed(result),
        "reference_points": len(result.problem.front(0.0)) if result.problem.has_front else None,
        "environments": [each.summary() for each in result.environments],
    }


def as_text(result: Outcome) -> str:
    """The run in a few lines, for a terminal."""
    last = result.environments[-1]
    rows = {
        "Evaluations": f"{result.evaluations:,}",
        "Changes noticed": f"{noticed(result):,} of {result.clock.changes:,}",
    }
    if result.migd is not None:
        size = len(result.problem.front(0.0))
        rows["MIGD"] = f"{result.migd:.4g}" + f" (against {size:,} true points)" * (size > 1)
    if result.ms is not None:
        rows["Maximum spread"] = f"{result.ms:.4g}"
    rows["Last front"] = f"t = {last.t:g}, size {len(last.front):,}"
    if len(last.front):
        for name, column in zip(last.front.objectives.names, last.front.F.T, strict=True):
            rows[f"  {name}"] = f"{column.min():.6g} to {column.max():.6g}"
    lines = [f"{label:<16} {text}" for label, text in rows.items()]
    return "\n".join(map(one_line, [_title(result), setting(result), "", *lines]))


def noticed(result: Outcome) -> int:
    """In how many environments after the first the tracker learned of a change."""
    return sum(each.alarms > 0 for each in result.environments[1:])


def setting(result: Outcome) -> str:
    """The run's settings as a sentence."""
    clock = result.clock
    lengths = sorted({np.min(clock.length or 0), np.max(clock.length or 0)})
    return (
        f"Population {result.tracker.population:,}, seed {result.seed}: {clock.first:,} "
        f"{clock.unit}, then {clock.changes:,} change{'s' * (clock.changes != 1)} with "
        f"{' to '.join(f'{each:,}' for each in lengths)} after each; n_t = {clock.n_t:g}."
    )


def cautions(result: Outcome) -> list[str]:
    """What the reader must know before trusting the fronts."""
    environments, notes = result.environments, []
    if not result.finished:
        notes.append(f"The run stopped early, after {len(environments):,} environments.")
    if result.failures:
        notes.append(f"{result.failures:,} of {result.evaluations:,} evaluations failed.")
    if empty := [e.t for e in environments if not len(e.front)]:
        notes.append(f"No points were delivered at {_times(empty)}.")
    if infeasible := [e.t for e in environments if len(e.front) and not e.feasible]:
        notes.append(
            f"No feasible point was found at {_times(infeasible)}; the least violating are given."
        )
    missed = [e.t for e in environments[1:] if not e.alarms]
    if missed and not result.problem.has_front:
        notes.append(
            f"No change was noticed at {_times(missed)}. If the problem did change there, values "
            "on those fronts may be from before; announce the changes to rule that out."
        )
    return notes


def write_report(result: Outcome, path: PathLike) -> None:
    """One self-contained HTML page."""
    from driftopt.reports import fronts
    from driftopt.reports.page import write_page

    several, scored = len(result.problem.objectives) > 1, not np.isnan(result.igd).all()
    last = result.environments[-1] if result.environments else None
    write_page(
        path,
        "tracking.html",
        title=_title(result),
        result=result,
        setting=setting(result),
        cautions=cautions(result),
        noticed=noticed(result),
        scored=scored,
        fronts=fronts.fronts_figure(result) if last and several else None,
        ranges=fronts.ranges(result) if last and not (several and scored) else None,
        errors=fronts.errors(result) if scored else None,
        pick=last.front.pick() if last and len(last.front) and not scored else None,
        stride=(len(result.environments) - 1) // TABLE_ROWS + 1 or 1,
    )


def write_fronts(result: Outcome, folder: PathLike) -> None:
    """front-00.csv, front-01.csv, ...: one file for each environment."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    digits = max(2, len(str(result.clock.changes)))
    for each in result.environments:
        columns = each.front.columns(environment=each.index, t=each.t)
        with replacing(Path(folder) / f"front-{each.index:0{digits}}.csv") as file:
            file.write(csv_lines([columns, *zip(*columns.values(), strict=True)]).encode())


def _title(result: Outcome) -> str:
    return f"{result.problem.name}, tracked by {result.method}"


def _times(times: list[float]) -> str:
    more = f" and {len(times) - 5:,} more" if len(times) > 5 else ""
    return f"t = {', '.join(f'{t:g}' for t in times[:5])}{more}"
