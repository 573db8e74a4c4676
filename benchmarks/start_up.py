"""Short commands in a new process, as a user meets them."""

import tempfile

from measure import cost, show_cost

with tempfile.TemporaryDirectory() as folder:

    def timed(label, *arguments, repeats=3, **target):
        show_cost(label, min(cost(*arguments, cwd=folder) for _ in range(repeats)), **target)

    timed("import driftopt", "-c", "import driftopt", at_most=0.3)
    timed("import of pymoo's D-NSGA-II", "-c", "import pymoo.algorithms.moo.dnsga2")
    timed("driftopt --help", "-m", "driftopt", "--help", at_most=0.3)
    for command, repeats in [
        ("track DF1", 2),
        ("track DF1 --method rtlp", 2),
        ("track DF1 --report page.html", 1),
        ("track reactor", 1),
        ("track reactor --safe --start feed_b=6.3 --start temperature=82", 1),
        ("track GMPB1 --method peaks --changes 10", 1),
        ("example demo", 1),
        ("advise --settings demo/settings.toml", 1),
        ("advise --settings demo/settings.toml --report page.html", 1),
        ("advise --settings demo/settings.toml --map ambient=0:30:5", 1),
        ("advise --settings demo/settings.toml --formula tax=2*emission --limit tax<=6", 1),
        ("advise --settings demo/historian/settings.toml --report dryer.html", 1),
        ("suggest --settings demo/settings.toml", 1),
        ("backtest --settings demo/settings.toml", 1),
    ]:
        timed(f"driftopt {command}", "-m", "driftopt", *command.split(), repeats=repeats)
