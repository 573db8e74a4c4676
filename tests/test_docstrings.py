"""The examples that `help()` shows give what they say."""

import copy
import doctest
import inspect

import numpy as np
import pytest

import driftopt
from driftopt.advising.backtest import backtest
from driftopt.running import indicators

# Not those of studies: they start processes for full runs.
DOCUMENTED = [
    *(driftopt.Space, driftopt.Real, driftopt.Choice, driftopt.Tracker, driftopt.tracking.Front),
    *(driftopt.Problem, driftopt.problems.get, driftopt.problems.from_pymoo, driftopt.track),
    *(driftopt.plot, driftopt.tracking.recipe, driftopt.optimizers.minimize, indicators),
    *(driftopt.Advisor, backtest),
]


def failures(text, name, names):
    test = doctest.DocTestParser().get_doctest(text or "", {}, name, None, None)
    test.globs = names
    return doctest.DocTestRunner().run(test, clear_globs=False).failed


@pytest.mark.parametrize("public", DOCUMENTED, ids=lambda each: each.__name__)
def test_the_examples_hold(public, tmp_path, monkeypatch):
    """A method's example goes on from that of its class."""
    monkeypatch.chdir(tmp_path)
    given = {"driftopt": driftopt, "np": np} | (vars(public) if inspect.ismodule(public) else {})
    names = dict(given)
    assert ">>>" in public.__doc__ and not failures(public.__doc__, public.__name__, names)
    made = {name: each for name, each in names.items() if name not in {*given, "__builtins__"}}
    for name, method in inspect.getmembers(public, inspect.isroutine):
        if inspect.isclass(public) and ">>>" in (method.__doc__ or ""):
            assert not failures(method.__doc__, name, given | copy.deepcopy(made))


@pytest.mark.parametrize(
    "public", [driftopt.Tracker, driftopt.Advisor, driftopt.Problem, driftopt.track]
)
def test_every_argument_is_described(public):
    described = public.__doc__.partition("Args:")[2].partition("\n\n")[0].splitlines()
    named = {name.strip() for line in described for name in line.partition(":")[0].split(",")}
    assert set(inspect.signature(public).parameters) <= named
