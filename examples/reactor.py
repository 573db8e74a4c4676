"""A problem of one's own: a stirred reactor whose catalyst ages while the feed swings.

driftopt track examples/reactor.py:problem --report reactor.html
"""

import numpy as np

import driftopt

space = driftopt.Space(
    {
        "temperature": (320, 420),  # K
        "minutes": (5, 60),  # in each stage
        "stages": driftopt.Integer(1, 4),
        "catalyst": driftopt.Choice(["Pd", "Ni"]),
    }
)


def reactor(X, t):
    temperature, minutes, stages, _ = X.T
    palladium = space.decode(X)["catalyst"] == "Pd"
    activity = np.where(palladium, 3.0 * np.exp(-0.9 * t), 1.0)  # palladium starts better but ages
    rate = 0.05 * activity * np.exp(4000 * (1 / 370 - 1 / temperature))
    spoiling = 0.002 * np.exp(7000 * (1 / 370 - 1 / temperature))
    converted = 1 - (1 + rate * minutes) ** -stages
    percent = 100 * converted * np.exp(-spoiling * minutes * stages)
    cost = 0.4 * (temperature - 300) + stages * (8 + 0.5 * minutes) + 6 * palladium
    heat = (1 + 0.3 * np.sin(2 * t)) * rate / (1 + rate * minutes)
    return np.column_stack([cost, percent]), heat - 0.06  # the first stage can shed only so much


problem = driftopt.Problem(space, {"cost": "min", "yield": "max"}, reactor, constraints=1)
