import numpy as np
import pytest

from driftopt import Advisor, Choice, Space
from driftopt.advising.backtest import backtest
from driftopt.problems.plants import Plant

SQUARE = Space({"a": (0, 1), "b": (0, 1)})
CORNER = {"a": 0.0, "b": 0.0}


def bowls(centres, rows=25, noise=0.01, seed=0, **options):
    rng, made = (
        np.random.default_rng(seed),
        Advisor(SQUARE, **{"objectives": {"y": "min"}} | options),
    )
    for centre in centres:
        a, b = rng.random((2, rows))
        y = (a - centre) ** 2 + (b - 0.5) ** 2 + rng.normal(0, noise, rows) + rng.normal()
        made.add({"a": a, "b": b, "y": y, "z": a + rng.normal(0, 0.02, rows)})
    return made


def test_regret_is_far_below_the_letters_and_intervals_hold():
    ratios, covered = [], []
    for seed in range(30):  # one plant's ratio is often six times the usual one, or a sixth
        plant = Plant(seed, controls=2, rows=40)
        ours = Advisor(plant.space, plant.objectives, plant.context)
        for t in range(4):
            ours.add(plant.chunk(t))
        advice, theirs = ours.recommend(), ours.rebuilt(method="ktspi-tba").recommend()
        regrets = [plant.regret(each.settings, each.context, 3) for each in (advice, theirs)]
        ratios.append(regrets[0] / regrets[1])
        interval = advice.predicted["cost"]
        true = plant.truth(advice.settings, advice.context, 3)["cost"]
        covered.append(interval.low < true < interval.high)
    assert np.exp(np.log(ratios).mean()) < 0.3 and np.mean(covered) >= 0.8


def test_pure_noise_keeps_also_among_candidates():
    verdicts = []
    for seed in range(40):
        made = bowls([0.5] * 3, noise=100, seed=seed)
        verdicts += [made.recommend(candidates=each).verdict for each in (None, made.tables()[-1])]
    assert verdicts.count("keep") >= 72


def test_moves_from_afar_and_keeps_the_optimum():
    made, best = bowls([0.3] * 3), {"a": 0.3, "b": 0.5}
    far, near = made.recommend(current=CORNER), made.recommend(current=best)
    assert far.verdict == "move" and far.settings == pytest.approx(best, abs=0.03)
    assert 0 < far.gain["y"].low < 0.34 < far.gain["y"].high
    assert (near.verdict, near.settings, near.gain["y"].high) == ("keep", best, 0)


@pytest.mark.parametrize("centres", [[0.2] * 5 + [0.8] * 2, [0.2, 0.5, 0.8] * 3], ids=str)
def test_jumps_and_seasons_are_followed(centres):
    made = bowls(centres)  # with 15 rows a chunk, the weights cannot tell the seasons apart
    advice = made.recommend(current=CORNER)
    assert advice.settings["a"] == pytest.approx(0.8, abs=0.04)
    weights, alike = np.array(advice.weights[:-1]), np.array(centres[:-1]) == 0.8
    assert weights[alike].mean() > 2 * weights[~alike].mean()
    misfit = np.array([each.misfit["y"] for each in made.explain(advice).chunks[:-1]])
    assert misfit[alike].max() < misfit[~alike].min()


@pytest.mark.parametrize("wild", [-1.0, -9999.0, 1e12])
def test_a_wild_value_does_not_draw_the_advice(wild):
    first, last = bowls([0.3] * 2, rows=40).tables()
    last["y"][np.argmax(last["a"])] += wild
    made = Advisor(SQUARE, {"y": "min"})
    made.add(first)
    made.add(last)
    assert made.recommend(current=CORNER).settings["a"] == pytest.approx(0.3, abs=0.04)


def test_limits_hold_with_the_stated_probability_or_are_called_infeasible():
    made = bowls([0.7] * 2, limits={"z": (None, 0.5)})
    advice = made.recommend(current={"a": 0.7, "b": 0.5})
    assert advice.verdict == "move" and advice.gain["y"].value < 0
    assert 0.44 < advice.settings["a"] < 0.48 and advice.limit_probability["z"] >= 0.9
    hopeless = made.rebuilt(limits={"z": (None, -1.0)}).recommend()
    assert hopeless.verdict == "infeasible" and hopeless.settings["a"] < 0.1


def test_advice_stays_on_a_curved_sheet_and_doubts_a_strange_context():
    rng, made = np.random.default_rng(0), Advisor(SQUARE, {"y": "max"}, ["load"])
    load, b = rng.random((2, 300))
    a = 4 * (load - 0.5) ** 2 + rng.normal(0, 0.02, 300)
    made.add({"a": a, "b": b, "load": load, "y": 5 * a - (b - 0.5) ** 2 + rng.normal(0, 0.01, 300)})
    advice = made.recommend({"load": 0.5}, CORNER)
    assert advice.verdict == "move" and advice.settings["a"] < 0.15 and not advice.warnings
    assert "outside the data" in made.recommend({"load": 3.0}).warnings[0]


def test_a_control_that_never_varied_stays():
    table, made = (
        bowls([0.3]).tables()[0],
        Advisor(Space(SQUARE.variables | {"c": (0, 8)}), {"y": "min"}),
    )
    made.add(table | {"c": np.full(25, 2.0)})
    advice = made.recommend(current=CORNER)
    assert advice.verdict == "move" and advice.settings["c"] == 2
    assert "c never varies" in advice.warnings[0]


def test_a_category_of_context_changes_the_best_choice():
    rng, space = np.random.default_rng(0), Space({"tool": Choice(["saw", "drill", "file"])})
    tool, wood = rng.choice(["saw", "drill", "file"], 60), rng.choice(["oak", "ash"], 60)
    y = (tool == np.where(wood == "oak", "saw", "drill")) + rng.normal(0, 0.1, 60)
    made = Advisor(space, {"y": "max"}, ["wood"])
    made.add({"tool": tool, "wood": wood, "y": y})
    advised = [made.recommend({"wood": each}).settings["tool"] for each in ("oak", "ash")]
    assert advised == ["saw", "drill"]


def test_a_short_table_leaves_its_last_row_for_a_better_one():
    table = {"a": [0.1, 0.9, 0.5, 0.2, 0.8], "b": [0.5, 0.1, 0.9, 0.1, 0.8], "y": [1, 4, 5, 3, 6]}
    made = Advisor(SQUARE, {"y": "min"})
    made.add(table)
    assert made.recommend(candidates=table).settings == {"a": 0.1, "b": 0.5}


def test_trade_offs_span_the_front_and_the_pick_is_balanced():
    advice = bowls([0.2] * 2, objectives={"y": "min", "z": "max"}).recommend(current=CORNER)
    along = [option.settings["a"] for option in advice.options]
    assert along == sorted(along) and along[0] < 0.3 and along[-1] > 0.9
    assert advice.settings in [option.settings for option in advice.options]
    values = np.array([[each.value for each in o.predicted.values()] for o in advice.options])
    assert (np.diff(values, axis=0) > 0).all()  # each gains in z and pays for it in y
    assert advice.settings == pytest.approx({"a": 0.7, "b": 0.5}, abs=0.12)


def test_a_long_log_is_summarized_openly():
    made = bowls([0.3] * 60, rows=100, noise=0.02)
    advice = made.recommend(current=CORNER)
    assert advice.settings == pytest.approx({"a": 0.3, "b": 0.5}, abs=0.03)
    assert len(advice.weights) == 60 and sum(advice.weights) == pytest.approx(1)
    assert any("merged" in note for note in advice.notes)
    assert made.surrogate().targets[0].response.periods.blocks[-1] == 39


def test_effect_curves_follow_the_truth():
    made = bowls([0.3] * 2)
    effect = made.explain(made.recommend(current=CORNER)).effects[0]
    assert np.ptp(effect.value - (effect.grid - 0.3) ** 2) < 0.03
    assert np.std(effect.data_y - (effect.data_x - 0.3) ** 2) < 0.02
    assert (effect.low <= effect.value).all() and (effect.value <= effect.high).all()


def test_backtest_baselines_by_hand():
    made = Advisor(Space({"x": (0, 9)}), {"y": "min"}, method="ss")
    made.add({"x": [0, 1, 2], "y": [0, 2, 4]})
    made.add({"x": [3, 4], "y": [6, 8]})
    errors = {name: score.mae for name, score in backtest(made).scores["y"].items()}
    del errors["ss"]
    expected = {"last value": 3, "last chunk's mean": 5, "mean of all chunks": 5, "linear fit": 0}
    assert errors == pytest.approx(expected)


def test_backtest_allows_for_the_next_chunks_offset():
    result = backtest(bowls([0.3] * 30, rows=5), max_steps=15)
    assert result.scores["y"]["auto"].coverage > 0.7 and len(result.steps) == 15


def test_far_from_the_data_the_prediction_stays_sane():
    rng, made = np.random.default_rng(0), Advisor(SQUARE, {"y": "min"}, ["feed"])
    a, b, feed = rng.random((3, 40))
    made.add({"a": a, "b": b, "feed": feed / 100, "y": np.exp(3 * feed + a)})
    estimate = made.recommend({"feed": 1.0}).predicted["y"]
    assert 1 < estimate.value < 60 < estimate.high


def test_settings_of_another_load_are_not_kept():
    rng = np.random.default_rng(3)
    load = np.sort(rng.uniform(0, 1, 300))
    log = {"load": load, "heat": rng.normal(load, 0.02), "y": rng.normal(0, 1, 300)}
    space = Space({"heat": (-0.2, 1.2)})  # a last row beyond the bounds could not be kept
    advisor = Advisor(space, {"y": "min"}, context=["load"], seed=1)
    advisor.add(log)
    assert advisor.recommend().verdict == "keep"
    advice = advisor.recommend({"load": 0.3})
    assert advice.verdict == "move"
    assert abs(advice.settings["heat"] - 0.3) < 0.08


@pytest.mark.parametrize("tied", [False, True])
def test_held_set_points_are_not_taken_for_columns_that_move_together(tied):
    rng = np.random.default_rng(0)
    a, b = np.repeat(rng.random(200), 3), np.repeat(rng.random(150), 4)
    b, air = (2 * a - 1) ** 2 if tied else b, np.sin(np.arange(600) / 9)
    made = Advisor(SQUARE, {"y": "min"}, context=["air"])
    made.add({"a": a, "b": b, "air": air, "y": a + b + air + rng.normal(0, 0.01, 600)})
    assert made.surrogate().domain.is_collinear == tied
