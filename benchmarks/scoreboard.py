"""The error of `auto` beside pymoo's, the published methods' and the printed figures.

    python benchmarks/scoreboard.py FOLDER [PART ...] [--pymoo FILE] [--seeds N] [--workers N]

Runs are kept in FOLDER, so a second call does only what is missing; empty it after changing a
method. FILE has pymoo's MIGD on DF1-14 (columns problem, dnsga2_a, dnsga2_b, kgb and
well_placed_100); without it pymoo is run here. `auto` was tuned on other seeds, and on instances 0
to 23 of the moving family.
"""

import argparse
import csv
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import false_valleys
import numpy as np
import peer
from measure import geometric_mean, show
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from sklearn.cluster import KMeans

import driftopt
from driftopt.running.indicators import igd
from driftopt.studies.statistics import rank_sum
from driftopt.tracking import METHODS

DF = [f"DF{i}" for i in range(1, 15)]
OURS = ("auto", "bayes", "valley", "peaks")
NOT_IN_PFPA = ("DF4", "DF11")
# The best MIGD in each cell of Table I of Wang et al. 2019, and the best MS of Table II.
PRINTED = {
    "FDA1": [(0.0051, 0.9983), (0.0049, 0.9985)],
    "FDA2": [(0.0121, 0.9988), (0.0083, 0.9939)],
    "FDA3": [(0.0612, 0.8843), (0.0405, 0.9437)],
    "FDA4": [(0.1116, 1.0), (0.1189, 1.0)],
    "FDA5": [(0.3615, 1.0), (0.3612, 1.0)],
    "dMOP1": [(0.0136, 0.9961), (0.0084, 0.9849)],
    "dMOP2": [(0.0345, 0.9962), (0.0162, 0.9980)],
    "dMOP3:r=1": [(0.0047, 0.9969), (0.0044, 0.9991)],
}
ABLATIONS = {
    "no model": {"model": False},
    "Hessian not learned": {"learn_walls": False},
    "no snap to coordinate axes": {"snap_axes": False},
    "no scans": {"scanning": False},
    "no scouts": {"scouting": False},
    "no motion forecast": {"motion": False},
    "no memory": {"memory": False},
    "fixed operator shares": {"adaptive": False},
}


def scores(problems, method="auto", seeds=None, metric="migd", **setting):
    """For each problem, the score of each seed. A dict of options as `method` changes `auto`."""
    entry = {"name": "auto", "options": method} if isinstance(method, dict) else method
    seeds = list(range(101, 101 + (seeds or OPTIONS.seeds)))
    study = driftopt.Study(methods=[entry], problems=problems, settings=setting, seeds=seeds)
    frame = study.run(OPTIONS.folder / "runs.sqlite", workers=OPTIONS.workers).to_frame()
    assert len(frame) == len(problems) * len(seeds), "some runs failed"
    groups = frame.partition_by("problem", maintain_order=True)
    return np.array([group[metric].to_numpy() for group in groups])


def _pymoo_run(job):
    name, options, method, seed = job
    problem = driftopt.problems.get(name, **options)
    return peer.migd(problem, peer.fronts(method, problem, seed))


def pymoo_best(problems, methods=tuple(peer.PEERS), seeds=3):
    """For each (name, options), the best method's mean. KGB is slow and gets one seed."""
    path = OPTIONS.folder / "pymoo.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    jobs = [
        [
            [(*each, method, 101 + i) for i in range(1 if method == "kgb" else seeds)]
            for method in methods
        ]
        for each in problems
    ]
    missing = [job for each in jobs for runs in each for job in runs if repr(job) not in known]
    with ProcessPoolExecutor(OPTIONS.workers) as pool:
        for job, score in zip(missing, pool.map(_pymoo_run, missing), strict=True):
            known[repr(job)] = score
            path.write_text(json.dumps(known))
    return np.array(
        [min(np.mean([known[repr(j)] for j in runs]) for runs in each) for each in jobs]
    )


def well_placed(problem):
    """What 100 points of the true front score, chosen by k-means, in every third environment."""
    errors = []
    for t in np.arange(0.1, 3.05, 0.3):
        front = problem.front(t) / getattr(problem, "scale", 1.0)
        errors.append(igd(KMeans(100, n_init=1, random_state=0).fit(front).cluster_centers_, front))
    return np.mean(errors)


def df_references():
    if not OPTIONS.pymoo:
        ideal = [well_placed(driftopt.problems.get(name)) for name in DF]
        return pymoo_best([(name, {}) for name in DF]), np.array(ideal)
    rows = {row["problem"]: row for row in csv.DictReader(OPTIONS.pymoo.open())}
    best = [min(float(rows[name][method]) for method in peer.PEERS) for name in DF]
    return np.array(best), np.array([float(rows[name]["well_placed_100"]) for name in DF])


def table(header, *columns):
    for row in (header, ["---"] * len(header), *zip(*columns, strict=True)):
        print("|", " | ".join(c if isinstance(c, str) else f"{c:.4f}" for c in row), "|")


def standard():
    theirs, ideal = df_references()
    lengths = np.random.default_rng(5).integers(600, 1801, 30).tolist()
    ours = scores(DF, length=1200).mean(axis=1)
    uneven, short = (scores(DF, seeds=3, length=each).mean(axis=1) for each in (lengths, 300))
    header = ["Problem", "`auto`", "600 to 1,800", "300", "pymoo's best", "Well placed"]
    table(header, DF, ours, uneven, short, theirs, ideal)
    show("MIGD, as a share of pymoo's best", geometric_mean(ours / theirs), at_most=0.115)
    show("  on the worst problem", max(ours / theirs), at_most=1)
    show("  uneven environments, against even ones", geometric_mean(uneven / ours), at_most=1.2)
    show(
        "  with 300 evaluations against pymoo's 1,200", geometric_mean(short / theirs), at_most=0.4
    )
    twelve = [score for name, score in zip(DF, ours, strict=True) if name not in NOT_IN_PFPA]
    show("MIGD on PFPA's twelve problems (PFPA: 0.039)", geometric_mean(twelve), at_most=0.0195)


def published():
    ours, ideal = scores(DF, length=1200), df_references()[1]
    # Every method runs two seeds. Those within 30 % of a problem's best then run all of them.
    names = [name for name in METHODS if name not in OURS and not METHODS[name]().one_objective]
    trial = np.array([scores(DF, name, 2, length=1200).mean(axis=1) for name in names])
    rivals, best = [], []
    for problem, means in zip(DF, trial.T, strict=True):
        close = [name for name, mean in zip(names, means, strict=True) if mean <= 1.3 * means.min()]
        runs = {name: scores([problem], name, length=1200)[0] for name in close}
        rivals.append(min(runs, key=lambda name: runs[name].mean()))
        best.append(runs[rivals[-1]])
    mine, theirs = ours.mean(axis=1), np.mean(best, axis=1)
    differs = np.array([rank_sum(a, b)[0] < 0.05 for a, b in zip(ours, best, strict=True)])
    verdicts = np.where(differs, np.where(mine < theirs, "better", "worse"), "tied").tolist()
    table(["Problem", "Best published", "Its MIGD", "`auto` is"], DF, rivals, theirs, verdicts)
    show("MIGD, as a share of each problem's best published method", geometric_mean(mine / theirs))
    allowed = np.maximum(theirs / 2, 2 * ideal)
    show(
        "  of half that, or twice the well-placed figure", geometric_mean(mine / allowed), at_most=1
    )
    show("  problems within that limit", (mine <= allowed).sum())
    show("  problems on which it is best or tied", 14 - verdicts.count("worse"), at_least=12)


def printed():
    problems, met = [*PRINTED, "dMOP3"], 0
    for column, tau in enumerate((5, 10)):
        migd, ms = (
            scores(problems, metric=each, first=5000, length=100 * tau).mean(axis=1)
            for each in ("migd", "ms")
        )
        best = np.array([cells[column] for cells in [*PRINTED.values(), PRINTED["dMOP3:r=1"]]])
        header = [f"τ_t = {tau}", "MIGD", "Best printed", "MS", "Best printed"]
        table(header, problems, migd, best[:, 0], ms, best[:, 1])
        met += (migd <= best[:, 0])[:-1].sum()
    show("Cells of Table I at or below the best printed MIGD", met, at_least=14)


def family(instances, methods=tuple(peer.PEERS), seeds=3):
    entries = [
        {"name": "moving", "label": str(i), "options": each} for i, each in enumerate(instances)
    ]
    ours = scores(entries, seeds=seeds, length=1200).mean(axis=1)
    theirs = pymoo_best([("moving", each) for each in instances], methods, 1)
    problems = [driftopt.problems.get("moving", **each) for each in instances]
    names = [f"{p.n_variables} × {p.n_objectives}, {p.motion}, {p.landscape}" for p in problems]
    ideal = np.array([well_placed(problem) for problem in problems])
    header = ["Variables × objectives", "`auto`", "pymoo's best", "Well placed"]
    table(header, names, ours, theirs, ideal)
    show("Well-placed points, as a share of pymoo's best", geometric_mean(ideal / theirs))
    return geometric_mean(ours / theirs)


def moving():
    share = family([{"seed": seed} for seed in range(100, 112)])
    show("Moving family, as a share of pymoo's best", share, at_most=0.15)


def large():
    sizes = enumerate([(60, 2), (100, 2), (100, 3), (20, 4), (20, 5), (100, 5)], 200)
    instances = [{"seed": seed, "n_variables": n, "n_objectives": m} for seed, (n, m) in sizes]
    show("Large instances, of pymoo's best", family(instances, ("dnsga2_a", "dnsga2_b"), 1))


def still():
    entries = [
        {"name": "moving", "label": str(seed), "options": {"seed": seed, "motion": "still"}}
        for seed in range(100, 112)
    ]
    ours, *others = (
        scores(entries, method, 2, changes=1, first=5000, length=10_000).mean(axis=1)
        for method in ("auto", "dnsga2-a", "rm-meda")
    )
    ratios = ours / np.min(others, axis=0)
    show("Nothing changes: IGD, of the better of NSGA-II and RM-MEDA", geometric_mean(ratios))
    show("  on the worst instance", ratios.max(), at_most=1)


def ablation():
    instances = [
        {"name": "moving", "label": str(s), "options": {"seed": s}} for s in range(100, 112)
    ]
    columns = []
    for problems, seeds, setting in (
        (DF, 2, {"length": 300}),
        (instances, 1, {"length": 1200, "changes": 10}),
    ):
        usual, *others = (
            geometric_mean(scores(problems, options, seeds, **setting).mean(axis=1))
            for options in ("auto", *ABLATIONS.values())
        )
        columns.append([f"{error / usual:.2f}" for error in others])
    table(["Change to `auto`", "DF1-14, 300 evaluations", "Moving family"], ABLATIONS, *columns)


def rugged():
    problems, clock = false_valleys.problems(), {"first": 5490, "length": 1200, "changes": 30}
    columns = [
        [
            np.mean([driftopt.track(p, method, seed, **clock).migd for seed in range(101, 104)])
            for p in problems.values()
        ]
        for method in ("auto", "dnsga2-a")
    ]
    table(["False valleys", "`auto`", "`dnsga2-a`"], problems, *columns)
    show("MIGD on them, geometric mean", geometric_mean(columns[0]))


def wfg1():
    """Nothing changes, but the variables are strongly biased and have flat stretches."""
    problem, errors = get_problem("wfg1", n_var=10, n_obj=2), []
    angles = np.linspace(0, np.pi / 2, 1000)
    wave = 1 - 2 * angles / np.pi - np.cos(20 * angles + np.pi / 2) / (10 * np.pi)
    front = np.column_stack([2 * (1 - np.cos(angles)), 4 * wave])
    for seed in range(101, 106):
        tracker = driftopt.Tracker(driftopt.Space.box(problem.xl, problem.xu), 2, seed=seed)
        while (left := 25_000 - tracker.evaluations) > 0:
            X = tracker.ask(left)
            tracker.tell(X, problem.evaluate(X))
        theirs = minimize(problem, NSGA2(100), ("n_eval", 25_000), seed=seed).F
        errors.append([igd(tracker.front.F, front), igd(theirs, front)])
    for name, each in zip(("auto", "pymoo's NSGA-II"), np.transpose(errors), strict=True):
        show(f"WFG1, IGD of {name} ({each.min():.2f} to {each.max():.2f})", each.mean())


PARTS = {
    f.__name__: f
    for f in (standard, published, printed, moving, large, still, rugged, wfg1, ablation)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--pymoo", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--workers", type=int)
    OPTIONS = parser.parse_args()
    OPTIONS.folder.mkdir(exist_ok=True)
    for part in OPTIONS.parts or PARTS:
        PARTS[part]()
