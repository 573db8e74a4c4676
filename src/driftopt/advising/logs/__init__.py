"""From log files and options to an `Advisor`: what `driftopt advise` and `backtest` share.

A `plan.Plan` says what each column is for. `intake` takes the usable rows from the files,
`repeats` notices rows that came before, `late` fills in their missing results, `variables` settles
each control's kind and range, and `logbook` holds it together from one run to the next.
"""
