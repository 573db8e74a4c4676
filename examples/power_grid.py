"""Volt/VAR control of a 20 kV grid in power-grid-model. Needs driftopt[simulators].

driftopt track examples/power_grid.py:problem --report power_grid.html

A transformer feeds a town, whose voltage sags, and a rural line, whose solar parks lift it. The
load and the sun are measured through a day. The voltage of the 110 kV supply wanders, and is not.
"""

import numpy as np
from power_grid_model import PowerGridModel, initialize_array

import driftopt

# Node 0 is at 110 kV and node 1 is the busbar. The town has nodes 2 to 9, and the country 10 to 17.
NODES = np.arange(2, 18)
UPSTREAM = np.array([1, 2, 3, 4, 5, 4, 7, 8, 1, 10, 11, 12, 13, 11, 15, 16])
KILOMETRES = np.repeat([1.8, 3.0], 8)
PEAK_LOAD = 1e6 * np.repeat([0.9, 0.2], 8)  # W
PARKS, PEAK_SUN = [6, 9, 12, 14, 17], 1e6 * np.array([0.5, 0.5, 1.5, 3, 2])  # nodes, W
CAPACITOR, CAPACITOR_STEP = 7, 0.5e6  # node, var


def weather(t):
    hour = 6 + 2 * t
    sun = max(0, np.sin(np.pi * (hour % 24 - 5) / 15)) * (0.85 + 0.15 * np.cos(2.3 * t))
    load = 0.65 - 0.2 * np.cos(np.pi * (hour - 4) / 12) - 0.15 * np.cos(np.pi * (hour - 2) / 6)
    return {"load": load, "sun": sun}


def components(kind, ids, **columns):
    array = initialize_array("input", kind, len(ids))
    for name, values in {"id": ids, **columns}.items():
        array[name] = values
    return array


def grid(x, t):
    tap, capacitors, curtailed, *megavars = x
    now, closed = weather(t), {"from_status": 1, "to_status": 1}
    solar, load = PEAK_SUN * now["sun"], PEAK_LOAD * now["load"]
    solar[3] *= 1 - curtailed
    # fmt: off
    return {
        "node": components("node", range(18), u_rated=[110e3] + [20e3] * 17),
        "source": components("source", [100], node=0, status=1, u_ref=1 + 0.012 * np.sin(0.5 * t)),
        "transformer": components(
            "transformer", [101], from_node=0, to_node=1, **closed, u1=110e3, u2=20e3, sn=16e6,
            uk=0.12, pk=80e3, i0=0.001, p0=12e3, winding_from=1, winding_to=1, clock=0, tap_side=1,
            tap_pos=round(tap), tap_min=-5, tap_max=5, tap_nom=0, tap_size=250,
        ),
        "line": components(
            "line", 200 + NODES, from_node=UPSTREAM, to_node=NODES, **closed, tan1=0,
            r1=0.5 * KILOMETRES, x1=0.38 * KILOMETRES, c1=10e-9 * KILOMETRES,
        ),
        "sym_load": components(
            "sym_load", 300 + NODES, node=NODES, status=1, type=0,
            p_specified=load, q_specified=0.45 * load,
        ),
        "sym_gen": components(
            "sym_gen", np.add(400, PARKS), node=PARKS, status=1, type=0,
            p_specified=solar, q_specified=1e6 * np.array(megavars),
        ),
        "shunt": components(
            "shunt", [500], node=CAPACITOR, status=1, g1=0, b1=capacitors * CAPACITOR_STEP / 20e3**2
        ),
    }
    # fmt: on


def power_grid(x, t):
    """The kW lost in the grid, in the inverters and by curtailing; all voltages within 4 %."""
    flow = PowerGridModel(grid(x, t)).calculate_power_flow(error_tolerance=1e-11)
    available = PEAK_SUN.sum() * weather(t)["sun"]
    lost = flow["source"]["p"].sum() + available - flow["sym_load"]["p"].sum()
    volts = flow["node"]["u_pu"][1:]
    return lost / 1e3 + 8 * np.sum(x[3:] ** 2), [volts.max() - 1.04, 0.96 - volts.min()]


space = driftopt.Space(
    {
        "tap": driftopt.Integer(-5, 5),
        "capacitors": driftopt.Integer(0, 4),
        "curtailed": (0, 0.2),  # the share of the largest park's output
        **{f"megavars_{node}": (-1.5, 1.5) for node in PARKS},
    }
)
problem = driftopt.Problem(
    space, {"lost_kW": "min"}, power_grid, constraints=2, vectorized=False, context=weather
)
problem.schedule = {"n_t": 1, "changes": 6, "first": 20, "length": 6}
