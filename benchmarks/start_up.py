"""Short commands in a new process, as a user meets them."""

import tempfile

from measure import process, show

with tempfile.TemporaryDirectory() as folder:

    def timed(label, *arguments, repeats=3, **target):
        elapsed, peak = min(process(*arguments, cwd=folder) for _ in range(repeats))
        show(f"{label} ({peak:.0f} MB)", elapsed, "s", **target)

    timed("import driftopt", "-c", "import driftopt", at_most=0.3)
    timed("import of pymoo's D-NSGA-II", "-c", "import pymoo.algorithms.moo.dnsga2")
    timed("driftopt --help", "-m", "driftopt", "--help", at_most=0.3)
    for command, repeats in [
        ("track DF1", 2),
        ("track DF1 --method rtlp", 2),
        ("track DF1 --report page.html", 1),
        ("example demo", 1),
        ("advise --settings demo/settings.toml", 1),
        ("advise --settings demo/settings.toml --report page.html", 1),
        ("backtest --settings demo/settings.toml", 1),
    ]:
        timed(f"driftopt {command}", "-m", "driftopt", *command.split(), repeats=repeats)
