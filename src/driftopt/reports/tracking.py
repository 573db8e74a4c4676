"""What a tracking run is written as: a summary, one page, and a CSV file for each front."""

import re
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from driftopt.core.arrays import Array
from driftopt.core.files import PathLike, csv_lines, replacing
from driftopt.reports import gains
from driftopt.reports.tables import one_line
from driftopt.running.environment import ERRORS, Environment
from driftopt.running.outcome import Outcome

TABLE_ROWS = 200
TABLE_COLUMNS = 6  # of the context, and of the set-points


def summary(result: Outcome) -> dict[str, Any]:
    """The run as plain values."""
    clock, curve = result.clock, result.error_curve
    scores = [
        "migd",
        "predicted_migd",
        "ms",
        *ERRORS,
        "evaluations",
        "failures",
        "repeats",
        "seed",
        "method",
    ]
    if len(result.problem.objectives) <= 5:  # beyond that an exact hypervolume can take hours
        scores += ["mhv", "mhvd"]
    return {
        "problem": result.problem.name,
        **{name: getattr(result, name) for name in scores},
        **{name: getattr(result.tracker, name) for name in ("population", "budget", "confidence")},
        "context": result.problem.context_names,
        "limits": result.problem.limits,
        "start": result.problem.start,
        "clock": clock.unit,
        **{name: getattr(clock, name) for name in ("n_t", "changes", "first", "length")},
        "generations": result.tracker.generations,
        "noticed": noticed(result),
        "new_contexts": new_contexts(result),
        "gains": {name: asdict(gain) for name, gain in result.gains.items()},
        "reference_points": len(result.problem.front(0.0)) if result.problem.has_front else None,
        "error_curve": curve and {name: each.tolist() for name, each in curve._asdict().items()},
        "environments": [_in_full(each) for each in result.environments],
    }


def _in_full(environment: Environment) -> dict[str, Any]:
    names, pick = environment.front.objectives.names, environment.recommended
    entry = environment.summary() | {"context": environment.context, "recommended": None}
    if pick:
        entry["recommended"] = {"basis": environment.basis} | {
            name: getattr(pick, name) for name in ("settings", "values", "feasible")
        }
    if environment.predicted is not None:
        entry["predicted"] = environment.predicted.columns()
    for name, check in {"followed": environment.followed, "held": environment.held}.items():
        if check:
            entry[name] = {"values": dict(zip(names, check.F, strict=True)), "status": check.status}
    return entry


def as_text(result: Outcome) -> str:
    """The run in a few lines, for a terminal."""
    last = result.environments[-1]
    rows = {"Evaluations": f"{result.evaluations:,}"}
    rows |= {label.capitalize(): count for label, count in _changes(result).items()}
    rows |= {label.capitalize(): error for label, error in _current_errors(result, 4).items()}
    if result.migd is not None:
        size = len(result.problem.front(0.0))
        rows["MIGD"] = _mean_error(result.igd, 4) + f" (against {size:,} true points)" * (size > 1)
    if result.predicted_migd is not None:
        error = _mean_error(result.predicted_igd, 4)
        rows["MIGD, predicted"] = f"{error} (by the true values of the predicted points)"
    if result.ms is not None:
        rows["Maximum spread"] = f"{result.ms:.4g}"
    rows["Last front"] = f"t = {last.t:g}, size {len(last.front):,}"
    if len(last.front):
        for name, column in zip(last.front.objectives.names, last.front.F.T, strict=True):
            rows[f"  {name}"] = f"{column.min():.6g} to {column.max():.6g}"
    width = max(16, *(len(label) for label in rows if not label.startswith(" ")))
    lines = [f"{label:<{width}} {text}" for label, text in rows.items()]
    if last.predicted and (pick := last.recommended):
        named = [*last.context.items(), *pick.settings.items(), *pick.values.items()]
        lines += ["", f"Last recommendation ({last.basis})"]
        lines += [f"  {name:<{width - 2}} {_plain(value)}" for name, value in named]
    if result.compared:
        lines += ["", *gains.sentences(result)]
    return "\n".join(map(one_line, [_title(result), setting(result), "", *lines]))


def noticed(result: Outcome) -> int:
    """In how many environments after the first the tracker learned of a change."""
    return sum(each.alarms > 0 for each in result.environments[1:])


def new_contexts(result: Outcome) -> int:
    """How many environments have another context than the one before."""
    return sum(a.context != b.context for a, b in pairwise(result.environments))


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
    if retreats := result.tracker.retreats:
        notes.append(f"{len(retreats):,} rows retreated from settings that had become unsafe.")
    if empty := [e.t for e in environments if not len(e.front)]:
        notes.append(f"No points were delivered at {_times(empty)}.")
    if infeasible := [e.t for e in environments if len(e.front) and not e.feasible]:
        notes.append(
            f"No feasible point was found at {_times(infeasible)}; the least violating are given."
        )
    missed = [b for a, b in pairwise(environments) if not b.alarms and a.context == b.context]
    if missed and not result.problem.has_front:
        times = _times([each.t for each in missed])
        if all(each.basis == "predicted" for each in missed):
            notes.append(
                f"The measured fronts at {times} may hold values from earlier environments, as is "
                "usual with few evaluations: only a marked change clears a front. The recommended "
                "settings are predicted, and do not wait for that."
            )
        else:
            notes.append(
                f"No change was noticed at {times}. If the problem did change there, values on "
                "those fronts may be from before; announce the changes to rule that out."
            )
    return notes


def write_report(result: Outcome, path: PathLike) -> None:
    """One self-contained HTML page."""
    from driftopt.reports import fronts, operation
    from driftopt.reports.page import write_page

    several, scored = len(result.problem.objectives) > 1, not np.isnan(result.igd).all()
    last = result.environments[-1] if result.environments else None
    errors = {"measured": result.igd, "predicted": result.predicted_igd}
    errors = {name: each for name, each in errors.items() if not np.isnan(each[1:]).all()}
    # One objective's values are in the figure of the gain, which lacks only a known optimum.
    ranged = not scored if several else scored or not result.compared
    picks = [each.recommended for each in result.environments]
    write_page(
        path,
        "tracking.html",
        title=_title(result),
        result=result,
        setting=setting(result),
        cautions=cautions(result),
        changes=_changes(result),
        gains=gains,
        means={name: _mean_error(each, 3) for name, each in errors.items()},
        current_errors=_current_errors(result, 3),
        error_curve=fronts.error_curve(result) if result.error_curve else None,
        predicts=any(each.predicted for each in result.environments),
        operation=operation.figure(result, picks) if any(picks) else None,
        most=operation.MOST,
        picks=picks,
        last=last,
        context=result.problem.context_names[:TABLE_COLUMNS],
        variables=result.problem.space.names if len(result.problem.space) <= TABLE_COLUMNS else [],
        scored=scored,
        fronts=fronts.fronts_figure(result) if last and several else None,
        ranges=fronts.ranges(result) if last and ranged else None,
        errors=fronts.errors(result) if scored else None,
        stride=(len(result.environments) - 1) // TABLE_ROWS + 1 or 1,
    )


def front_files(folder: Path) -> list[Path]:
    names = re.compile(r"(front|predicted)-\d{2,}\.csv")
    return [path for path in folder.iterdir() if names.fullmatch(path.name)]


def write_fronts(result: Outcome, folder: PathLike) -> None:
    """front-00.csv, front-01.csv, ..., and predicted-00.csv, ... where there are predictions.

    They take the place of all such files of an earlier run.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in front_files(Path(folder)):
        path.unlink()
    digits = max(2, len(str(result.clock.changes)))
    for each in result.environments:
        for stem in ("front", "predicted"):
            if columns := each.columns(predicted=stem == "predicted"):
                with replacing(Path(folder) / f"{stem}-{each.index:0{digits}}.csv") as file:
                    file.write(csv_lines([columns, *zip(*columns.values(), strict=True)]).encode())


def _changes(result: Outcome) -> dict[str, str]:
    """A new context is given to the tracker, so there is nothing to notice about it."""
    changes = len(result.environments[1:])
    if not result.problem.context_names:
        return {"changes noticed": f"{noticed(result):,} of {changes:,}"}
    return {
        "new contexts": f"{new_contexts(result):,} of {changes:,}",
        "other changes": f"{noticed(result):,} noticed",
    }


def _mean_error(igd: Array, digits: int) -> str:
    """An environment without a feasible point has no error, which the mean must not hide."""
    known, count = igd[1:][~np.isnan(igd[1:])], len(igd) - 1
    share = f" in the {len(known):,} feasible of {count:,}" * (len(known) < count)
    return f"{known.mean():.{digits}g}{share}"


def _current_errors(result: Outcome, digits: int) -> dict[str, str]:
    """As with MIGD, a mean must not hide the environments that have no error."""
    known = [e for e in result.environments if e.offline_error is not None and e.offline_error >= 0]
    if not known:
        return {}
    count, scored = len(result.environments), replace(result, environments=known)
    share = f" in {len(known):,} of {count:,} environments" * (len(known) < count)
    return {name.replace("_", " "): f"{getattr(scored, name):.{digits}g}{share}" for name in ERRORS}


def _plain(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _title(result: Outcome) -> str:
    return f"{result.problem.name}, tracked by {result.method}"


def _times(times: list[float]) -> str:
    more = f" and {len(times) - 5:,} more" if len(times) > 5 else ""
    return f"t = {', '.join(f'{t:g}' for t in times[:5])}{more}"
