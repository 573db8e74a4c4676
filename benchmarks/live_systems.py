"""`auto` under noise, failures, drift and moving constraints, with default settings.

python benchmarks/live_systems.py [SEEDS]
"""

import sys

import numpy as np
import peer
from measure import geometric_mean, show

import driftopt
from driftopt.running.indicators import igd

NAMES = ["DF1", "DF3", "DF5", "DF7", "DF11", "DF14"]


def run(problem, evaluate, seed, constraints=0, changes=30):
    """The tracker, and the front that it delivered at the end of each environment."""
    tracker = driftopt.Tracker(problem.space, problem.objectives, constraints, seed=seed)
    fronts = []
    for k in range(changes + 1):
        while (left := 5490 + 1200 * k - tracker.evaluations) > 0:
            X = tracker.ask(left)
            values = evaluate(X, k / 10)
            tracker.tell(X, *(values if constraints else [values]))
        fronts.append(tracker.front if len(tracker.front) else tracker.previous_front)
    return tracker, fronts


def noisy(problem, seed, share=0.005):
    rng = np.random.default_rng(seed)
    deviation = share * np.ptp(problem.front(0.5), axis=0)
    return lambda X, t: rng.normal(problem.evaluate(X, t), deviation), deviation


def false_alarms(seeds):
    problem, rng = driftopt.problems.get("DF1"), np.random.default_rng(0)
    kinds = {
        "Gaussian noise of 0.001": lambda F: rng.normal(F, 0.001),
        "noise of 0.05, in units 10^6 apart": lambda F: rng.normal(F, 0.05) * [1e-3, 1e3],
        "noise of 1 % of each value": lambda F: F * rng.normal(1, 0.01, F.shape),
        "heavy-tailed noise (Student's t, 3)": lambda F: F + 0.005 * rng.standard_t(3, F.shape),
        "noise in one objective, read to 0.01": lambda F: rng.normal(F, [0, 0.003]).round(2),
    }
    for name, disturb in kinds.items():
        runs = [run(problem, lambda X, t, d=disturb: d(problem.evaluate(X, 0.3)), s) for s in seeds]
        show(f"Still, {name}: most false alarms", max(t.changes for t, _ in runs), at_most=3)


def failures(seeds):
    counts = []
    for name in NAMES:
        for seed in seeds:
            problem, rng = driftopt.problems.get(name), np.random.default_rng(seed)

            def failing(X, t, problem=problem, rng=rng):
                return np.where(rng.random((len(X), 1)) < 0.1, np.nan, problem.evaluate(X, t))

            counts.append(run(problem, failing, seed)[0].changes)
    show("10 % failures: fewest changes found of 30", min(counts), at_least=29)
    show("  most", max(counts), at_most=31)


def noise(seeds):
    ratios, luck = [], []
    for name in NAMES:
        problem, ours, theirs = driftopt.problems.get(name), [], {"dnsga2_a": [], "dnsga2_b": []}
        for seed in seeds:
            evaluate, deviation = noisy(problem, seed)
            fronts = run(problem, evaluate, seed)[1]
            ours.append(peer.migd(problem, [front.X for front in fronts]))
            for k, front in enumerate(fronts):
                luck.append(np.mean((problem.evaluate(front.X, k / 10) - front.F) / deviation))
            for other, scores in theirs.items():
                delivered = peer.fronts(other, problem, seed, evaluate=evaluate)
                scores.append(peer.migd(problem, delivered))
        ratios.append(np.mean(ours) / min(map(np.mean, theirs.values())))
        show(f"Noise of 0.5 %, {name}: true MIGD {np.mean(ours):.4f}, of pymoo's", ratios[-1])
    show("  geometric mean", geometric_mean(ratios), at_most=0.5)
    show("  delivered values are better than the truth by", np.mean(luck), "sd")


def drift(seeds):
    """Time passes with every evaluation, from t = 0.3 to 1.3 over the run."""
    problem = driftopt.problems.get("DF1")
    for deviation in (0, 0.005):
        errors, alarms = [], []
        for seed in seeds:
            tracker, rng = (
                driftopt.Tracker(problem.space, 2, seed=seed),
                np.random.default_rng(seed),
            )
            while tracker.evaluations < 40_000:
                X, t = tracker.ask(10), 0.3 + tracker.evaluations / 40_000
                tracker.tell(X, rng.normal(problem.evaluate(X, t), deviation))
                if tracker.evaluations > 3000 and tracker.evaluations % 500 < len(X):
                    front = tracker.front if len(tracker.front) else tracker.previous_front
                    errors.append(igd(problem.evaluate(front.X, t), problem.front(t)))
            alarms.append(tracker.changes)
        label = f"Steady drift, noise {deviation}: {np.mean(alarms):.0f} changes found; median IGD"
        show(label, np.median(errors))


def constraints(seeds):
    problem = driftopt.problems.get("DF1")

    def only_the_limit_moves(X, t):
        return problem.evaluate(X, 0.3), 0.3 + 0.2 * np.sin(2 * t) - X[:, [0]]

    counts = [run(problem, only_the_limit_moves, seed, 1)[0].changes for seed in seeds]
    show("Only a constraint moves: fewest changes found of 30", min(counts), at_least=29)


if __name__ == "__main__":
    seeds = range(101, 101 + int(sys.argv[1] if len(sys.argv) > 1 else 3))
    for part in (false_alarms, failures, noise, drift, constraints):
        part(seeds)
