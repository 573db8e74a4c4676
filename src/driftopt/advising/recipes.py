"""The advising methods by name."""

from dataclasses import replace

from driftopt.advising.ktspi import Evolution, TopAverage, TransferEnsemble, newest_only
from driftopt.advising.parts import Recipe

_SS = Recipe(name="ss", surrogate=newest_only, search=Evolution(), pick=TopAverage(share=0))
_KTS = replace(_SS, name="kts", surrogate=TransferEnsemble)
_KTSPI = replace(_KTS, name="ktspi", carries_population=True)
_KTSPI_TBA = replace(_KTSPI, name="ktspi-tba", pick=TopAverage(share=0.1))
_AUTO = replace(_KTSPI_TBA, name="auto")

METHODS = {each.name: each for each in (_AUTO, _KTSPI_TBA, _KTSPI, _KTS, _SS)}
