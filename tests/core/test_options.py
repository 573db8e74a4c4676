from dataclasses import field

import pytest

from driftopt import InputError
from driftopt.core.options import configure
from driftopt.core.parts import Part, option
from driftopt.studies.jobs.advising import method_for
from driftopt.tracking import Keep, recipe


class Leaf(Part):
    size: int = option(1, 0)
    table: dict | None = None


class Branch(Part):
    leaf: Leaf = field(default_factory=Leaf)
    size: int = 1


class Tree(Part):
    left: Branch = field(default_factory=Branch)
    right: Part = field(default_factory=Part)
    size: int = 1


def test_an_option_is_reached_by_any_unique_end_of_its_path():
    tree = Tree()
    made = configure("tree", tree, {"size": 2, "leaf.size": 3, "table": {"a": 1}})
    assert (made.size, made.left.size, made.left.leaf.size) == (2, 1, 3)
    assert made.left.leaf.table == {"a": 1}
    assert (tree.size, tree.left.leaf.size) == (1, 1)
    made = configure("tree", tree, {"right.leaf.size": 4, "right": Branch()})
    assert (made.left.leaf.size, made.right.leaf.size) == (1, 4)


@pytest.mark.parametrize("options", [{"response.clusters": 3}, {"response": {"clusters": 3}}])
def test_an_option_of_two_parts_must_name_one(options):
    with pytest.raises(InputError, match="ambiguous.*'optimizer.clusters' or 'response.clusters'"):
        recipe("kgb", optimizer="rm-meda", clusters=3)
    method = recipe("kgb", optimizer="rm-meda", **options)
    assert (method.optimizer.clusters, method.response.clusters) == (5, 3)


def test_parts_that_must_suit_each_other_are_replaced_together():
    assert isinstance(recipe("kalman", optimizer="nsga2", response=Keep()).response, Keep)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"left.leaf.sise": 2}, "Did you mean 'left.leaf.size'"),
        ({"leaf": {"sise": 2}}, "Did you mean 'left.leaf.size'"),
        ({"leaf.size": 2, "left.leaf.size": 3}, "given twice"),
        ({"leaf.size": -1}, "at least 0"),
        ({"right": Branch(), "table": {}}, "ambiguous"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        configure("tree", Tree(), options)


def test_an_advising_method_takes_the_options_of_its_parts_only():
    method = method_for("ktspi", {"generations": 7, "pick": {"share": 0.3}})
    assert (method.search.generations, method.pick.share) == (7, 0.3)
    for name, options in [("ktspi", {"search": "de"}), ("centre", {"share": 0.3})]:
        with pytest.raises(InputError, match=f"Unknown option of {name}"):
            method_for(name, options)
