"""Running what a study still lacks, and storing each run as it ends."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

from driftopt.core.errors import InputError, check_number
from driftopt.core.files import PathLike
from driftopt.running import executors
from driftopt.running.evaluator import MAX_WORKERS
from driftopt.studies.data_files import DataFiles
from driftopt.studies.jobs.execution import execute
from driftopt.studies.plan import Case, StudyPlan
from driftopt.studies.results import Results
from driftopt.studies.spec import StudySpec
from driftopt.studies.store import RunResult, Store, writing


def run_study(
    study: StudySpec,
    results: PathLike | None,
    workers: int | None,
    scheduler: str | None,
    executor: Executor | None,
    progress: Callable[[int, int], None],
    notify: Callable[[str], None],
) -> Results:
    """See `Study.run`."""
    if (path := results or study.results) is None:
        raise InputError('Name a file for the results: study.run("results.sqlite").')
    if sum(each is not None for each in (workers, scheduler, executor)) > 1:
        raise InputError("Give workers, a scheduler or an executor, not several of them.")
    if workers is not None:
        check_number("workers", workers, 1, MAX_WORKERS, whole=True)
    plan = StudyPlan(study)
    with writing(path) as store:
        data = DataFiles(plan, store, Path(path).resolve().parent)
        finished = store.finished()
        # Seed by seed, so that an unfinished study has even tables and the time left is honest.
        runs = [(case, seed) for seed in study.seeds for case in plan.cases]
        missing = [(case, seed) for case, seed in runs if (case.key, seed) not in finished]
        stored = len(runs) - len(missing)
        notify(f"{len(runs):,} runs: {stored:,} in {path} already, {len(missing):,} to do.")
        backend: AbstractContextManager[Executor]
        if executor is not None:
            backend = nullcontext(executor)
        elif scheduler is not None and missing:
            backend = executors.cluster(scheduler, notify)
        else:
            backend = executors.local(workers)
        with backend as pool:
            number = store.begin(plan.manifest, {case.key: case.identity for case in plan.cases})
            _work(missing, pool, store, data, study.seeds[0], progress)
    return Results(path, number)


def _work(
    runs: list[tuple[Case, int]],
    pool: Executor,
    store: Store,
    data: DataFiles,
    first_seed: int,
    progress: Callable[[int, int], None],
) -> None:
    # Enough queued to feed a large cluster, but not a gigabyte of the user's pickled data.
    specs = (case.spec for case, _ in runs)
    largest = max((sum(map(len, (s.method, s.problem, *s.metrics))) for s in specs), default=1)
    window = min(max(2**30 // largest, 16), 4096)
    waiting, done = iter(runs), 0
    queued: dict[Future, tuple[str, int]] = {}
    ended: SimpleQueue[Future] = SimpleQueue()
    try:
        while done < len(runs):
            progress(done, len(runs))
            # A few at a time: Dask takes a while to accept thousands, and runs end meanwhile.
            for case, seed in islice(waiting, min(window - len(queued), 64)):
                try:
                    future = pool.submit(execute, case.spec, seed, seed == first_seed)
                except Exception as error:  # as with a loss later on, what has ended is stored
                    future = Future()
                    future.set_exception(error)
                queued[future] = case.key, seed
                future.add_done_callback(ended.put)
            if ended.empty() and len(queued) < min(window, len(runs) - done):
                continue
            batch = [ended.get(), *(ended.get() for _ in range(ended.qsize()))]
            outcomes = [(*queued.pop(future), _outcome(future)) for future in batch]
            data.note({key for key, _, each in outcomes if isinstance(each, RunResult)})
            store.add(
                [(key, seed, each) for key, seed, each in outcomes if isinstance(each, RunResult)]
            )
            for *_, each in outcomes:
                if not isinstance(each, RunResult):
                    raise executors.WorkersLost(
                        each, "Finished runs are stored; run the study again to do the rest."
                    )
            done += len(batch)
        progress(done, len(runs))
    finally:
        for future in queued:
            future.cancel()


def _outcome(future: Future) -> RunResult | BaseException:
    """The run's outcome, or else what is wrong with the executor."""
    if future.cancelled():
        return CancelledError()
    if (error := future.exception()) is None:
        return future.result()
    if executors.is_crash(error):
        return RunResult(error=f"The worker process died during this run.\n\n{error}")
    return error
