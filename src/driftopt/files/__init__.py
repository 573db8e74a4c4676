"""Reading tables as plants export them.

`read.read_table` finds the wanted columns in a file. `numbers`, `dates` and `labels` say what their
cells mean, `conditions` and `chunks` choose and split rows, and `flagged` and `suspects` tell the
user what was left out and what looks wrong. `declared` reads the options that give columns their
roles. `tags` reads exports in which each tag has its own times, and `pivot` makes rows of them.
`stamps` applies time zones, `periods` averages over time, and `units` finds the units.

Of a CSV file, `delimited` finds the form, `regular` reads the usual blocks quickly, and `parts`
joins the blocks into columns.
"""
