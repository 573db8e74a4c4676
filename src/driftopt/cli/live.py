"""`driftopt live`: the ask/tell loop through CSV files and one state file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftopt.cli import reading
from driftopt.cli.common import Budget, Confidence, Json, Seed, Settings, print_json, warn
from driftopt.cli.outputs import check_writable, foreign, is_filled, write_sheet
from driftopt.cli.reading import Texts, check_not_an_input, flagged_lines, several
from driftopt.core.errors import InputError
from driftopt.core.files import csv_text

if TYPE_CHECKING:
    from driftopt.files.table import Dialect
    from driftopt.live.results import Receipt
    from driftopt.live.rig import Rig

app = typer.Typer(help="Track a rig or another program through CSV files.", no_args_is_help=True)

State = Annotated[Path, typer.Argument(help="The state file.")]
Measured = Annotated[Path, typer.Argument(help="A CSV, Excel or Parquet file with the results.")]
Out = Annotated[Path | None, typer.Option("--out", "-o", help="Write the CSV here, not print it.")]
At = Annotated[Texts, several("--at", "NAME=VALUE", "The context (default: the present one).")]


@app.command()
def new(
    state: State,
    variable: Annotated[Texts, several("--variable", "NAME=LOW:HIGH", "A real variable.")] = None,
    integer: Annotated[Texts, several("--integer", "NAME=LOW:HIGH", "A whole number.")] = None,
    choice: Annotated[Texts, several("--choice", "NAME=A,B", "One of several levels.")] = None,
    step: reading.Steps = None,
    log_scale: reading.LogScale = None,
    minimize: reading.Minimize = None,
    maximize: reading.Maximize = None,
    target: reading.Targets = None,
    formula: reading.Formulas = None,
    limit: reading.Limits = None,
    context: Annotated[Texts, several("--context", "NAME", "Measured, but cannot be set.")] = None,
    budget: Budget = None,
    start: reading.Start = None,
    confidence: Confidence = 0.9,
    rule: reading.Rules = None,
    max_move: reading.MaxMove = None,
    safe: reading.Safe = False,
    method: Annotated[str, typer.Option(metavar="NAME", help="The tracking method.")] = "auto",
    population: Annotated[int, typer.Option(help="Also the most rows in the front.")] = 100,
    seed: Seed = 1,
    log: Annotated[Path | None, typer.Option(help="Append every result to this CSV.")] = None,
    settings: Settings = None,
) -> None:
    """Start a state file."""
    from driftopt.core.locking import locked
    from driftopt.files.declared import Declared
    from driftopt.live.setup import new_rig

    check_not_an_input(log, [state, settings])
    declared = Declared.in_full(
        variable=variable or [],
        integer=integer or [],
        choice=choice or [],
        step=step or [],
        log_scale=log_scale or [],
        minimize=minimize or [],
        maximize=maximize or [],
        target=target or [],
        formula=formula or [],
        limit=limit or [],
        context=context or [],
    )
    rig = new_rig(
        declared,
        start or [],
        max_move or [],
        rules=rule or (),
        safe=safe,
        method=method,
        population=population,
        seed=seed,
        log=log,
        budget=budget,
        confidence=confidence,
    )
    with locked(state):
        if state.exists():
            raise InputError(f"{state} exists already. Delete it, or name another file.")
        rig.save(state)
    at = "".join(f' --at "{name}=VALUE"' for name in rig.tracker.context)
    print(f"Started {state}. Next: driftopt live ask {state}{at} --out rows.csv")


@app.command()
def ask(
    state: State,
    out: Out = None,
    at: At = None,
    rows: Annotated[
        int | None, typer.Option("--rows", "--limit", min=1, help="Fill up to this many rows.")
    ] = None,
    pending: Annotated[
        bool, typer.Option("--pending", help="List the rows that are still out instead.")
    ] = False,
    pin: Annotated[Texts, several("--pin", "NAME[=VALUE]", "Hold it still from now on.")] = None,
    unpin: Annotated[bool, typer.Option("--unpin", help="Release the earlier pins.")] = False,
    current: Annotated[
        Texts, several("--current", "NAME=VALUE", "Each setting now in use, if moved by hand.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Give rows to measure, as CSV with empty columns for the results."""
    from driftopt.live.rig import changing, context_at
    from driftopt.running.rounds import ask_round

    if pending and at:
        raise InputError("--at is for new rows; those of --pending keep their context.")
    if pending and (pin or unpin or current):
        raise InputError("--pin, --unpin and --current are for new rows, not those of --pending.")
    with changing(state) as rig:
        _check_output(rig, state, out)
        tracker = rig.tracker
        first = 0 if pending else len(tracker.pending)
        stated = _stated(rig, pin or [], unpin, current or [])
        if not pending and not len(
            ask_round(tracker, rows or 1, rows, context_at(tracker, at or []), **stated)
        ):
            warn(f"No new rows: {first:,} are still out. Tell or cancel them; see --pending.")
        text, retreats = rig.sheet(first, rows), tracker.retreats
        for row in tracker.pending.ids[first:].tolist():
            if row in retreats:
                warn(f"Row {row} is a retreat. {retreats[row]}")
        if out:  # before saving, so that a file that cannot be written costs no rows
            write_sheet(text, out)
    if not out:
        write_sheet(text, None)


@app.command()
def tell(
    state: State,
    file: Measured,
    skip_told: Annotated[
        bool, typer.Option("--skip-told", help="Pass over rows that were told before.")
    ] = False,
    missing: reading.Missing = None,
    sheet: reading.Sheet = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    json: Json = False,
    settings: Settings = None,
) -> None:
    """Take the results of rows that were asked for."""
    from driftopt.live import results
    from driftopt.live.rig import changing

    with changing(state) as rig:
        receipt = results.tell(rig, file, _dialect(sheet, encoding, decimal, missing), skip_told)
    _acknowledge(rig, receipt, json)


@app.command()
def add(
    state: State,
    file: Measured,
    again: Annotated[
        bool, typer.Option("--again", help="Rows equal to earlier ones are new measurements.")
    ] = False,
    missing: reading.Missing = None,
    sheet: reading.Sheet = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    json: Json = False,
    settings: Settings = None,
) -> None:
    """Take measurements that were not asked for, such as earlier ones."""
    from driftopt.live import results
    from driftopt.live.rig import changing

    with changing(state) as rig:
        receipt = results.add(rig, file, _dialect(sheet, encoding, decimal, missing), again)
    _acknowledge(rig, receipt, json)


@app.command()
def cancel(
    state: State,
    ids: Annotated[list[int] | None, typer.Argument(help="The rows' ids.")] = None,
    every: Annotated[bool, typer.Option("--all", help="All rows that are still out.")] = False,
) -> None:
    """Give up rows that will not come back."""
    from driftopt.live.rig import changing

    if bool(ids) == every:
        raise InputError("Give either the ids of the rows to cancel, or --all.")
    with changing(state) as rig:
        ids = ids or rig.tracker.pending.ids.tolist()
        rig.tracker.cancel(ids)
    print(f"Gave up {len(ids):,} rows; {len(rig.tracker.pending):,} are still out.")


@app.command()
def retract(
    state: State,
    ids: Annotated[list[int] | None, typer.Argument(help="The rows' ids.")] = None,
    added: Annotated[
        Path | None, typer.Option("--added", metavar="FILE", help="Rows as `add` took them.")
    ] = None,
    missing: reading.Missing = None,
    sheet: reading.Sheet = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
) -> None:
    """Withdraw wrong results. `tell` or `add` then takes the corrected ones."""
    from driftopt.live.rig import changing

    if bool(ids) == bool(added):
        raise InputError("Give either the ids of the rows to retract, or --added FILE.")
    with changing(state) as rig:
        if ids:
            rig.tracker.retract(ids)
            rig.failed = {number: row for number, row in rig.failed.items() if number not in ids}
            count, then = len(set(ids)), "tell the same ids again"
        elif added:
            from driftopt.live.results import retract_added

            count = retract_added(rig, added, _dialect(sheet, encoding, decimal, missing))
            then = "add the right rows"
    print(f"Retracted {count:,} results. To correct them, {then}.")


@app.command()
def change(
    state: State,
    bounds: Annotated[Texts, several("--bounds", "NAME=LOW:HIGH", "A new range.")] = None,
    settings: Settings = None,
) -> None:
    """Announce that the process has changed, with new bounds if any."""
    from driftopt.files.declared import with_bounds
    from driftopt.live.rig import changing

    with changing(state) as rig:
        rig.tracker.notify_change(with_bounds(rig.tracker.space, bounds or []))
    print(f"Noted change {rig.tracker.changes}. The front is empty until new results come.")


@app.command()
def status(state: State, json: Json = False, settings: Settings = None) -> None:
    """Show the counts, the context and the span of the front."""
    from driftopt.live.rig import load

    rig = load(state)
    counts, front = rig.counts(), rig.tracker.front
    columns, feasible = rig.columns(front), bool(len(front) and front.feasible.all())
    context = rig.tracker.present_context or dict.fromkeys(rig.tracker.context)
    if json:
        about = {"pinned": rig.tracker.pinned, "retreat": rig.tracker.retreat}
        about = {name: each for name, each in about.items() if each}
        print_json(counts | about | {"context": context, "feasible": feasible, "front": columns})
        return
    for name, count in counts.items():
        print(f"{name:<12} {count:,}")
    for name, value in context.items():
        print(
            f"{'context':<12} {name} " + ("is not given yet" if value is None else f"= {value:g}")
        )
    for name, value in rig.tracker.pinned.items():
        print(f"{'pinned':<12} {name} = {value}")
    if rig.tracker.retreat:
        print(f"The latest row is a retreat. {rig.tracker.retreat}")
    print(f"{'front':<12} {len(front):,} points")
    if len(front) and not feasible:
        print("No measured point meets the limits; the front holds those that come nearest.")
    for name in rig.shown if len(front) else ():
        print(f"  {name}: {min(columns[name]):.6g} to {max(columns[name]):.6g}")


@app.command()
def front(state: State, out: Out = None, settings: Settings = None) -> None:
    """Give the best settings measured in this context since the last change, as CSV."""
    from driftopt.live.rig import load

    rig = load(state)
    _check_output(rig, state, out)
    best = rig.tracker.front
    if not best.feasible.all():
        warn("No measured point meets the limits; these come nearest.")
    write_sheet(csv_text(rig.columns(best)), out)


@app.command()
def predict(
    state: State, at: At = None, out: Out = None, json: Json = False, settings: Settings = None
) -> None:
    """Give the settings that a model of all results expects to be best, with 90 % intervals."""
    from driftopt.live.rig import context_at, load
    from driftopt.running.environment import beside

    rig = load(state)
    _check_output(rig, state, out)
    context, confidence = context_at(rig.tracker, at or []), rig.tracker.confidence
    best = rig.tracker.predicted_front(context)
    if not len(best):
        raise InputError("There is nothing to predict from yet. Tell or add some results first.")
    if not best.assured:
        warn(f"No setting meets the limits with probability {confidence:g}; these come nearest.")
    if out or not json:
        write_sheet(csv_text(best.columns(**beside({"basis": "predicted"}, context))), out)
    if json:
        about = {"context": context, "confidence": confidence, "feasible": best.assured}
        print_json(about | {"predicted": best.columns()})


@app.command()
def pick(
    state: State,
    weight: Annotated[Texts, several("--weight", "NAME=W", "An objective's weight.")] = None,
    limit: Annotated[Texts, several("--limit", "RULE", 'On an objective: "cost<=40".')] = None,
    near_last: Annotated[
        bool, typer.Option("--near-last", help="Of good points, the nearest to the last pick.")
    ] = False,
    out: Out = None,
    json: Json = False,
    settings: Settings = None,
) -> None:
    """Choose one setting from the front: its knee, unless weights are given."""
    from driftopt.live.rig import changing
    from driftopt.live.setup import preferences

    with changing(state) as rig:
        _check_output(rig, state, out)
        best = rig.tracker.front
        near = rig.last_pick if near_last else None
        chosen = best.pick(**preferences(best.objectives, weight or [], limit or []), near=near)
        rig.last_pick = chosen.x
        if not chosen.feasible:
            warn("No measured point meets the limits; this one comes nearest.")
        if out or not json:
            row = {name: [values[chosen.index]] for name, values in rig.columns(best).items()}
            write_sheet(csv_text(row), out)
    if json:
        print_json({name: getattr(chosen, name) for name in ("settings", "values", "feasible")})


def _stated(rig: "Rig", pin: list[str], unpin: bool, current: list[str]) -> dict[str, Any]:
    if not (pin or unpin or current):  # the parsers take a moment to load
        return {}
    from driftopt.files.declared import typed_start
    from driftopt.live.setup import typed_pins

    space, kept = rig.tracker.space, {} if unpin else rig.tracker.pinned
    return {
        "pinned": kept | typed_pins(space, pin),
        "current": typed_start(space, current, "--current"),
    }


def _dialect(
    sheet: str | None, encoding: str | None, decimal: str | None, missing: Texts
) -> "Dialect":
    from driftopt.files.table import Dialect

    return Dialect(sheet=sheet, encoding=encoding, decimal=decimal, missing=tuple(missing or ()))


def _check_output(rig: "Rig", state: Path, out: Path | None) -> None:
    check_not_an_input(out, [state, Path(rig.tracker.log) if rig.tracker.log else None])
    if out:
        from driftopt.live.outputs import is_own_output

        check_writable(out)
        if is_filled(out) and not is_own_output(rig, out):
            raise foreign(out)


def _acknowledge(rig: "Rig", receipt: "Receipt", json: bool) -> None:
    for title, entries in {"failed in": receipt.failed, "skipped": receipt.skipped}.items():
        for entry in entries:
            warn("\n".join(flagged_lines(title, [entry])))
    counts, failed = rig.counts(), sum(entry.rows for entry in receipt.failed)
    if json:
        print_json(
            {"taken": receipt.taken, "failed": failed, "elsewhere": receipt.elsewhere} | counts
        )
    else:
        print(
            f"Took {receipt.taken:,} rows, of which {failed:,} failed; {counts['pending']:,} are "
            f"still out. Changes so far: {counts['changes']:,}."
        )
        if receipt.elsewhere:
            print(
                f"{receipt.elsewhere:,} are of another context than the present one: they count "
                "for `predict`, but not for `front`."
            )
