"""The advising methods by name."""

from dataclasses import replace

from driftopt.advising.auto.search import cautious_search
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.auto.verdict import weigh
from driftopt.advising.ddea import Bagging, SelectiveSearch
from driftopt.advising.ktspi import Evolution, TopAverage, TransferEnsemble, newest_only
from driftopt.advising.parts import Recipe

_AUTO = Recipe(
    name="auto",
    surrogate=DriftingProcess,
    search=cautious_search,
    pick=weigh,
    several_objectives=True,
)
_SS = Recipe(name="ss", surrogate=newest_only, search=Evolution(), pick=TopAverage(share=0))
_KTS = replace(_SS, name="kts", surrogate=TransferEnsemble)
_KTSPI = replace(_KTS, name="ktspi", carries_population=True)
_KTSPI_TBA = replace(_KTSPI, name="ktspi-tba", pick=TopAverage(share=0.1))
_DDEA_SE = replace(_SS, name="ddea-se", surrogate=Bagging(), search=SelectiveSearch())

METHODS = {each.name: each for each in (_AUTO, _KTSPI_TBA, _KTSPI, _KTS, _SS, _DDEA_SE)}
