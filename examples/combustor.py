"""Trade NOx against CO in Cantera as hydrogen enters the fuel. Needs driftopt[simulators].

driftopt track examples/combustor.py:problem --report combustor.html
"""

import cantera as ct
import numpy as np

import driftopt

INLET = 600, 5e5  # K, Pa
FLAME_OUT = 1100  # K

gas = ct.Solution("gri30.yaml", transport_model=None)


def fuel(t):
    return {"hydrogen": 0.4 - 0.4 * np.cos(2 * np.pi * t / 7)}


def burn(equivalence, seconds, steam, hydrogen):
    """The steady state of a stirred reactor at constant pressure."""
    gas.TP = INLET
    blend = {"CH4": 1 - hydrogen, "H2": hydrogen}
    gas.set_equivalence_ratio(equivalence, blend, "O2:1, N2:3.76")
    mixture = (1 - steam) * gas.X
    mixture[gas.species_index("H2O")] += steam
    gas.TPX = *INLET, mixture
    inlet = ct.Reservoir(gas, clone=True)
    gas.equilibrate("HP")  # start alight
    reactor = ct.IdealGasConstPressureReactor(gas, clone=False)
    flow = reactor.mass / seconds
    ct.MassFlowController(inlet, reactor, mdot=flow)
    ct.MassFlowController(reactor, ct.Reservoir(gas, clone=False), mdot=flow)
    ct.ReactorNet([reactor]).advance(15 * seconds)
    return reactor.phase


def combustor(x, t):
    """log10 of NOx and of CO in ppm, dry, at 15 % oxygen."""
    equivalence, log_seconds, steam = x
    burnt = burn(equivalence, 10**log_seconds, steam, fuel(t)["hydrogen"])
    if burnt.T < FLAME_OUT:
        return None  # a failed evaluation
    no, no2, co, oxygen = burnt["NO", "NO2", "CO", "O2"].X / (1 - burnt["H2O"].X)
    return np.log10(1e6 * np.array([no + no2, co]) * (0.209 - 0.15) / (0.209 - oxygen))


space = driftopt.Space({"equivalence": (0.35, 0.75), "log_seconds": (-3, -1.5), "steam": (0, 0.15)})
problem = driftopt.Problem(
    space, {"log_NOx": "min", "log_CO": "min"}, combustor, vectorized=False, context=fuel
)
problem.schedule = {"n_t": 1, "changes": 6, "first": 40, "length": 10}
