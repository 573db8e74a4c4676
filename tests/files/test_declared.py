import pytest

from driftopt import Choice, InputError, Integer
from driftopt.files.declared import Declared, with_bounds

GOALS = {"minimize": ["cost"], "limit": ["COST<9", "5<=pH<=7"]}
FULL = {"variable": ["feed=1:2.5"], "integer": ["stages=1:8"], "choice": ["size=10,20"]}


def test_both_ways_to_declare_variables_give_the_same_roles():
    apart = Declared(
        control=["feed", "stages", "size"],
        bounds=["Feed=1:2.5", "stages=0.5:8.5"],
        integer=["stages"],
        choice=["size=10,20"],
        **GOALS,
    )
    variables = {"feed": (1, 2.5), "stages": Integer(1, 8), "size": Choice([10, 20])}
    for declared in (apart, Declared.in_full(**FULL, **GOALS)):
        roles = declared.roles()
        assert roles.space.variables == variables
        assert roles.limits == {"cost": (None, 9), "pH": (5, 7)}
    assert with_bounds(roles.space, ["STAGES=2:3"]).variables["stages"] == Integer(2, 3)
    with pytest.raises(InputError, match="no bounds"):
        with_bounds(roles.space, ["size=1:2"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variable": ["feed"]}, "--variable takes NAME=VALUE"),
        ({"variable": ["feed=2:1"]}, "^feed: the bounds are swapped"),
        ({"integer": ["stages=1:2.5"]}, "must be whole"),
        ({"choice": ["size="]}, "one or more levels"),
        ({"maximize": ["cost"]}, "two roles"),
        ({"limit": ["feed<2"]}, "narrow its bounds"),
        ({"minimize": [], "limit": []}, "--minimize or --maximize"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Declared.in_full(**FULL | GOALS | options).roles()
