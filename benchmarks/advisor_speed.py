"""Time and peak memory of the advisor, at the usual sizes and at ten times those.

    python benchmarks/advisor_speed.py [DATA_FOLDER]
    python benchmarks/advisor_speed.py --years YEARS

The second form times only so many years of minute data, such as 1 or 10.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import process, seconds, show

from driftopt import Advisor, Space, problems
from driftopt.core.sampling import latin_hypercube
from driftopt.problems.plants import Plant

YEAR = 525_600
CONTROLS, CONTEXT = [f"x{i}" for i in range(8)], [f"c{i}" for i in range(9)]
EMISSION_LIMIT = 3.5


def letter_chunks(chunks=50, rows=30):
    problem, rng = problems.get("F2", n_variables=10, seed=1), np.random.default_rng(1)
    samples = [10 * latin_hypercube(rng, rows, 10) - 5 for _ in range(chunks)]
    return [(X, problem.evaluate(X, k / 10)[:, 0]) for k, X in enumerate(samples)]


def letter(chunks):
    """The letter's experiment: advice after every chunk."""
    space = Space.box([-5] * 10, [5] * 10)
    advisor = Advisor(space, {"y": "min"}, method="ktspi-tba")
    for X, y in chunks:
        advisor.add(space.decode(X) | {"y": y})
        advisor.recommend()


def plain_letter(chunks):
    """The same steps on scikit-learn's KMeans and SciPy's DE, scoring a generation at a time."""
    from scipy.optimize import differential_evolution
    from scipy.spatial.distance import cdist, pdist
    from sklearn.cluster import KMeans

    def network(U, y):
        centres = KMeans(10, n_init=1, random_state=0).fit(U).cluster_centers_
        width = pdist(centres).max()

        def bases(V):
            gaussians = np.exp(-cdist(V, centres, "sqeuclidean") / (2 * width**2))
            return np.column_stack([gaussians, np.ones(len(V))])

        weights = np.linalg.lstsq(bases(U), y)[0]
        return lambda V: bases(V) @ weights

    chunks, population = [((X + 5) / 10, y) for X, y in chunks], "latinhypercube"
    for t, (U, y) in enumerate(chunks):
        networks = [network(U, y)]
        errors = [np.std(networks[0](U) - y)]
        for V, old in chunks[:t]:
            moved = (old - old.min()) / np.ptp(old) * np.ptp(y) + y.min()
            networks.append(network(np.vstack([V, U]), np.concatenate([moved, y])))
            errors.append(np.sqrt(np.mean((networks[-1](V) - moved) ** 2)) + errors[0])
        weights = 1 / np.array(errors)
        found = differential_evolution(
            lambda V, weights, networks: weights @ [h(V.T) for h in networks] / weights.sum(),
            [(0, 1)] * 10,
            args=(weights, networks),
            strategy="rand1bin",
            popsize=5,
            maxiter=100,
            mutation=0.5,
            recombination=0.9,
            tol=0,
            polish=False,
            init=population,
            vectorized=True,
            updating="deferred",
        )
        population = found.population
        population[np.argsort(found.population_energies)[:5]].mean(axis=0)


def plant_chunks(chunks, rows):
    plant = Plant(1, controls=8, context=2, rows=rows, drift="mixed", logs="spread")
    return plant, [plant.chunk(t) for t in range(chunks)]


def advise(method, plant, chunks):
    advisor = Advisor(plant.space, plant.objectives, plant.context, method=method)
    for chunk in chunks:
        advisor.add(chunk)
    return advisor.recommend()


def whole_process(label, method, chunks, rows, most_seconds=None, most_megabytes=None):
    elapsed, peak = process(__file__, "--job", method, chunks, rows)
    show(f"{label}, with start-up", elapsed, "s", at_most=most_seconds)
    show("  peak memory", peak, "MB", at_most=most_megabytes)


def minute_log(rows):
    """A stamp, 8 controls, 9 context columns, a cost that is 20 minutes late, and an emission."""
    import polars as pl

    from driftopt.problems.series import disturbance, movement

    rng = np.random.default_rng(1)
    log = {"stamp": np.datetime64("2020-01-01", "us") + np.arange(rows).astype("timedelta64[m]")}
    for name in CONTROLS:
        log[name] = np.clip(50 + 12 * movement("both", rng, rows, rng.uniform(60, 600)), 0, 100)
    for name in CONTEXT:
        log[name] = 20 + 5 * movement("wander", rng, rows, rng.uniform(200, 2000))
    effect = sum(((log[name] - rng.uniform(40, 60)) / 25) ** 2 for name in CONTROLS)
    effect += sum(rng.normal(0, 0.1) * (log[name] - 20) for name in CONTEXT)
    late = effect[np.maximum(np.arange(rows) - 20, 0)]
    log["cost"] = 100 + late + disturbance("ar0.99", rng, rows) + rng.normal(0, 0.3, rows)
    log["emission"] = 3 + (log["x0"] - log["x1"]) / 100 + 0.1 * disturbance("ar0.95", rng, rows)
    return pl.DataFrame(log)


def advise_minutes(path):
    import polars as pl

    space, limits = Space(dict.fromkeys(CONTROLS, (0, 100))), {"emission": (None, EMISSION_LIMIT)}
    advisor = Advisor(space, {"cost": "min"}, CONTEXT, limits, time="stamp")
    advisor.add(pl.read_parquet(path))
    return advisor.recommend()


def minutes(years=1):
    """From a file to advice, with start-up. The targets are for one year."""
    command = ["-m", "driftopt", "advise"]
    options = [f"--control={name}" for name in CONTROLS]
    options += [f"--context={name}" for name in CONTEXT]
    options += ["--time=stamp", "--minimize=cost", f"--limit=emission<={EMISSION_LIMIT}"]
    with tempfile.TemporaryDirectory() as folder:
        parquet, csv = Path(folder) / "log.parquet", Path(folder) / "log.csv"
        log = minute_log(rows := round(years * YEAR))
        log.write_parquet(parquet)
        log.write_csv(csv, float_precision=4, datetime_format="%Y-%m-%d %H:%M:%S")
        del log
        for label, arguments in (
            ("in Python", [__file__, "--job", "minutes", parquet]),
            ("by the command, from CSV", [*command, csv, *options]),
        ):
            elapsed, peak = process(*arguments)
            show(
                f"auto, {rows:,} minutes, {label}", elapsed, "s", at_most=30 if years == 1 else None
            )
            show("  peak memory", peak, "MB", at_most=2_000 if years == 1 else None)


def main(folder=None):
    chunks = letter_chunks()
    ours, plain = seconds(lambda: letter(chunks)), seconds(lambda: plain_letter(chunks), 1)
    show("the letter's experiment, ktspi-tba", ours, "s", at_most=3)
    show(f"  times as fast as the plain version ({plain:.1f} s)", plain / ours, at_least=10)
    whole_process("the same with 300 rows a chunk", "letter", 50, 300)
    small = plant_chunks(10, 50)
    show("auto, 500 rows", seconds(lambda: advise("auto", *small)), "s", at_most=1)
    show("ddea-se, 500 rows", seconds(lambda: advise("ddea-se", *small)), "s")
    if folder:
        from advisor_logs import turbine, turbine_years

        years = turbine_years(folder)
        elapsed = seconds(lambda: turbine(years).advisor().recommend(), 2)
        show("auto, the three turbine years", elapsed, "s", at_most=10)
    whole_process("auto, 5,000 rows", "auto", 10, 500)
    whole_process("auto, 100 chunks of 50 rows", "auto", 100, 50)
    whole_process("auto, 1,000 chunks of 50 rows", "auto", 1_000, 50)
    whole_process("auto, 1,000,000 rows", "auto", 10, 100_000, 60, 2_000)
    whole_process("ktspi-tba, 1,000,000 rows", "ktspi-tba", 10, 100_000, 30, 2_000)
    minutes()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--years", years]:
            minutes(float(years))
        case ["--job", "minutes", path]:
            advise_minutes(path)
        case ["--job", "letter", chunks, rows]:
            letter(letter_chunks(int(chunks), int(rows)))
        case ["--job", method, chunks, rows]:
            advise(method, *plant_chunks(int(chunks), int(rows)))
        case arguments:
            main(*arguments)
