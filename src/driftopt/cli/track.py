"""`driftopt track`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from driftopt.cli import reading
from driftopt.cli.common import (
    Budget,
    Confidence,
    Json,
    Report,
    Seed,
    Settings,
    print_json,
    progress,
    warn,
)
from driftopt.cli.outputs import check_report, check_writable
from driftopt.core.errors import InputError


def command(
    problem: Annotated[
        str,
        typer.Argument(help="A built-in problem, such as DF1 or dispatch, or model.py:problem."),
    ],
    method: Annotated[str, typer.Option(help="A method's name, or file.py:method.")] = "auto",
    seed: Seed = 1,
    population: Annotated[int, typer.Option(help="The most points on a front.")] = 100,
    variables: Annotated[int | None, typer.Option(help="The size of a benchmark.")] = None,
    clock: Annotated[
        str, typer.Option(help="What times the changes: evaluations or generations.")
    ] = "evaluations",
    n_t: Annotated[
        float | None,
        typer.Option("--n-t", "--severity", help="A change adds 1/n_t to t.  [default: 10]"),
    ] = None,
    changes: Annotated[int | None, typer.Option(help="How many changes.  [default: 30]")] = None,
    first: Annotated[
        int | None,
        typer.Option(help="Length of the first environment.  [default: 5490, or 50 generations]"),
    ] = None,
    length: Annotated[
        int | None,
        typer.Option(help="Length of each later one.  [default: 1200, or 10 generations]"),
    ] = None,
    announce: Annotated[
        bool | None,
        typer.Option(
            help="Tell the method of each change.  "
            "[default: for your unscored problems, and moving peaks]"
        ),
    ] = None,
    budget: Budget = None,
    start: reading.Start = None,
    minimize: reading.Minimize = None,
    maximize: reading.Maximize = None,
    target: reading.Targets = None,
    formula: reading.Formulas = None,
    step: reading.Steps = None,
    log_scale: reading.LogScale = None,
    limit: reading.Limits = None,
    confidence: Confidence = 0.9,
    rule: reading.Rules = None,
    max_move: reading.MaxMove = None,
    safe: reading.Safe = False,
    workers: Annotated[int | None, typer.Option(help="Evaluate in this many processes.")] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds after which an evaluation has failed.")
    ] = None,
    retries: Annotated[int, typer.Option(help="Further tries for a point that fails.")] = 0,
    checkpoint: Annotated[
        Path | None, typer.Option(help="Save progress here, and resume from it.")
    ] = None,
    resume_edited: Annotated[
        bool, typer.Option("--resume-edited", help="Resume though the model has been edited.")
    ] = False,
    fronts: Annotated[
        Path | None, typer.Option(help="Write each environment's front as CSV into this folder.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    settings: Settings = None,
) -> None:
    """Track the Pareto front of a problem that changes."""
    from driftopt.problems.catalogue import as_problem
    from driftopt.reports import tracking
    from driftopt.running.track import EvaluationError, track
    from driftopt.running.user_files import UserFiles, names_a_file

    _check_outputs(report, fronts, checkpoint)
    files = UserFiles()
    with _printing_to_standard_error():
        given = files.get(problem, "problem") if names_a_file(problem) else problem
        if variables is not None and not isinstance(given, str):
            raise InputError("--variables is for built-in problems; yours has its own space.")
        chosen = as_problem(given, n_variables=variables, seed=seed, n_t=n_t)
        aims = {"minimize": minimize, "maximize": maximize, "target": target, "formula": formula}
        texts = aims | {"step": step, "log_scale": log_scale, "limit": limit}
        with progress(f"{chosen.name}: {clock}") as update:
            try:
                result = track(
                    chosen,
                    files.get(method, "method") if names_a_file(method) else method,
                    seed,
                    population,
                    clock=clock,
                    n_t=n_t,
                    changes=changes,
                    first=first,
                    length=length,
                    announce=announce,
                    **_overrides(chosen, texts, start or [], max_move or []),
                    budget=budget,
                    confidence=confidence,
                    rules=rule or (),
                    safe=safe,
                    compare=report is not None,
                    callback=lambda run: update(run.done, run.total),
                    workers=workers,
                    timeout=timeout,
                    retries=retries,
                    checkpoint=checkpoint,
                    resume_edited=resume_edited,
                )
            except EvaluationError as error:
                _write(error.result, fronts, report)  # what was done before the failures
                raise
            except KeyboardInterrupt:
                warn("interrupted" + ("; the same command resumes the run" if checkpoint else ""))
                raise
    for caution in tracking.cautions(result):
        warn(caution)
    if result.failures and result.last_failure:
        warn(f"The last failure: {result.last_failure}")
    _write(result, fronts, report)
    if as_json:
        print_json(tracking.summary(result))
        return
    print(tracking.as_text(result))
    for label, path in (("Fronts", fronts), ("Report", report)):
        if path:
            print(f"{label}: {path}")


def _overrides(
    problem: Any, texts: dict[str, Any], start: list[str], steps: list[str]
) -> dict[str, Any]:
    given = {option: each for option, each in texts.items() if each}
    if not (given or start or steps):  # the parsers take a moment to load
        return {}
    from driftopt.files.conditions import limit_ranges
    from driftopt.files.declared import Declared, typed_max_move, typed_start

    declared = Declared(control=problem.space.names, context=problem.context_names, **given)
    names = [*problem.source.results.names, *problem.formulas, *declared.formulas]
    names = [*dict.fromkeys([*problem.results.names, *names])]
    return {
        "limits": limit_ranges(declared.limit, names),
        "space": declared.rescaled(problem.space),
        "objectives": declared.objectives_among([*problem.space.names, *names]) or None,
        "formulas": declared.formulas or None,
        "start": typed_start(problem.space, start),
        "max_move": typed_max_move(problem.space, steps),
    }


def _write(result: Any, fronts: Path | None, report: Path | None) -> None:
    from driftopt.reports import tracking

    if not any(map(len, result.fronts)):
        return
    if fronts:
        tracking.write_fronts(result, fronts)
    if report:
        tracking.write_report(result, report)


def _check_outputs(report: Path | None, fronts: Path | None, checkpoint: Path | None) -> None:
    from driftopt.reports.tracking import front_files

    if fronts:
        fronts.mkdir(parents=True, exist_ok=True)
        check_writable(fronts / "front-00.csv")
        for path in front_files(fronts):
            check_report(path, "front")
    check_report(report)
    if report and checkpoint and report.resolve() == checkpoint.resolve():
        raise InputError("The report would overwrite the checkpoint; give them different names.")


@contextmanager
def _printing_to_standard_error() -> Iterator[None]:
    """Keeps what a simulator prints, also from a program that it starts, out of our output."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
