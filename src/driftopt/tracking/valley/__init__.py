"""The method for many evaluations. `method` runs the loop over the other parts.

    forecast   guesses the front after a change
    offspring  proposes rows, by the table in `operators`
    descent    moves them to the floor of `model`, which has `axes`, a `hessian` and a `kernel`
    archive    keeps the front, its `scouts` and the model's data
    scan       looks for a better basin, with a global search along each `line`

The constants were tuned together, on DF1-14 and the moving family. `benchmarks/scoreboard.py`
measures what each part earns.
"""
