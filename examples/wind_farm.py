"""Steer the wakes of six turbines in FLORIS as the wind turns. Needs driftopt[simulators].

driftopt track examples/wind_farm.py:problem --report wind_farm.html
"""

import numpy as np
from floris import FlorisModel

import driftopt

ROTOR = 126  # m

farm = FlorisModel("defaults")
farm.set(layout_x=ROTOR * np.repeat([0.0, 5, 10], 2), layout_y=ROTOR * np.tile([0.0, 3], 3))


def wind(t):
    return {"direction": 270 + 7 * np.sin(2 * np.pi * t / 11 + 0.5) + 1.5 * np.sin(2.3 * t)}


def wind_farm(X, t):
    """MW. FLORIS takes all rows in one call, each as a wind condition of its own."""
    each = np.ones(len(X))
    farm.reset_operation()
    farm.set(
        wind_directions=wind(t)["direction"] * each,
        wind_speeds=8 * each,
        turbulence_intensities=0.06 * each,
        yaw_angles=np.pad(X, [(0, 0), (0, 2)]),  # the last two turbines shade nobody
    )
    farm.run()
    return farm.get_farm_power() / 1e6


space = driftopt.Space({f"yaw_{turbine}": (-25, 25) for turbine in range(1, 5)})  # degrees
problem = driftopt.Problem(space, {"power": "max"}, wind_farm, context=wind)
problem.schedule = {"n_t": 1, "changes": 15, "first": 30, "length": 10}
