"""The method for few evaluations: Bayesian optimization over settings, context and time.

`window` chooses the rows to learn from and `surrogate` models them. `search` finds the model's best
points, and `acquisition` the trials that would improve on them most. `checks` confirms changes.
On a live plant `steering` chooses the rows, after the `opening` and with a `context_forecast`.
"""
