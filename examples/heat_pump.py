"""Heat against efficiency for a propane heat pump, with CoolProp. Needs driftopt[simulators].

driftopt track examples/heat_pump.py:problem --report heat_pump.html

The air's temperature is measured. Frost grows on the evaporator until it is thawed, and is not.
"""

import CoolProp as cp
import numpy as np
from scipy.optimize import root

import driftopt

SWEPT = 60e-6  # m³ a turn
WATER_IN, WATER_FLOW = 303.15, 2500  # K; W/K at the pump's full speed


def weather(t):
    return {"air": 1 + 8 * np.sin(2 * np.pi * t / 7 + 1) + 1.5 * np.sin(2.3 * t)}  # °C


def cycle(fluid, boiling, condensing, hertz, superheat, subcooling):
    """The heat taken in and the work of compression, in W, between two temperatures in K."""
    fluid.update(cp.QT_INPUTS, 1, boiling)
    low = fluid.p()
    fluid.update(cp.QT_INPUTS, 0, condensing)
    high = fluid.p()
    fluid.update(cp.PT_INPUTS, high, condensing - subcooling)
    liquid = fluid.hmass()
    fluid.update(cp.PT_INPUTS, low, boiling + superheat)
    vapour, density = fluid.hmass(), fluid.rhomass()
    fluid.update(cp.PSmass_INPUTS, high, fluid.smass())
    ratio = high / low
    flow = SWEPT * hertz * density * (1 - 0.03 * ratio)
    efficiency = 0.74 - 0.08 * np.log(ratio / 3) ** 2 - 0.1 * np.log(hertz / 55) ** 2
    droplets = 0.3 * np.exp(-superheat / 2)  # with little superheat, some leaves unboiled
    taken = flow * (vapour - liquid) * (1 - droplets)
    return taken, flow * (fluid.hmass() - vapour) / efficiency


def conductance(surface, stream):
    """W/K from the inlet of a stream to a wall at one temperature; both arguments are in W/K."""
    return stream * -np.expm1(-surface / stream)


def heat_pump(x, t):
    """The heat in kW and over all the electricity; the colder the air, the warmer the water."""
    hertz, fan, pump, superheat, subcooling = x
    air, frost = 273.15 + weather(t)["air"], (t % 5) / 5
    # Superheating and subcooling each take a part of their exchanger's surface.
    surface = 1600 * fan**0.6 * (1 - 0.4 * frost) * (1 - 0.02 * superheat)
    outside = conductance(surface, 2400 * fan * (1 - 0.5 * frost))
    inside = conductance(2200 * pump**0.5 * (1 - 0.002 * subcooling**2), WATER_FLOW * pump)
    fluid = cp.AbstractState("HEOS", "Propane")

    def flows(gaps):
        """The liquid stays warmer than the water, and the vapour colder than the air."""
        cooled, heated = gaps * np.tanh([superheat, subcooling] / gaps)
        return cycle(fluid, air - gaps[0], WATER_IN + gaps[1], hertz, cooled, heated)

    def imbalance(log_gaps):
        taken, work = flows(np.exp(log_gaps))
        return np.array([taken / outside, (taken + work) / inside]) / np.exp(log_gaps) - 1

    try:
        steady = root(imbalance, np.log([8, 8]), tol=1e-8)
    except ValueError:  # the search left the range in which propane can condense
        return None
    if abs(steady.fun).max() > 1e-5:
        return None
    taken, work = flows(np.exp(steady.x))
    heat, electricity = taken + work, work + 500 * fan**3 + 250 * pump**3 + 40
    wanted_rise = 10 - 0.6 * weather(t)["air"]  # K, the building's heating curve
    return [heat / 1e3, heat / electricity], wanted_rise - heat / (WATER_FLOW * pump)


space = driftopt.Space(
    {
        "hertz": (25, 110),
        "fan": (0.2, 1),  # shares of full speed
        "pump": (0.2, 1),
        "superheat": (1, 15),  # K
        "subcooling": (1, 15),
    }
)
problem = driftopt.Problem(
    space,
    {"heat_kW": "max", "COP": "max"},
    heat_pump,
    constraints=1,
    vectorized=False,
    context=weather,
)
problem.schedule = {"n_t": 1, "changes": 6, "first": 24, "length": 8}
