"""The Gaussian process of a response that drifts from period to period.

`kernel` is its covariance, with `drift` for the part over time. `fit` finds the parameters and
`posterior` predicts. `scaling` prepares a response, and `calibration` checks the predictions.
"""
