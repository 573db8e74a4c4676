"""From log files and options to an `Advisor`: what `driftopt advise` and `backtest` share.

A `plan.Plan` says what each column is for. `sources` reads the files, `intake` takes their usable
rows, `chunk_store` keeps them without repeats, and `late` fills in their missing results. `samples`
keeps a laboratory's values and `joining` places them. `variables` settles each control's kind and
range, and `logbook` holds it together from one run to the next.
"""
