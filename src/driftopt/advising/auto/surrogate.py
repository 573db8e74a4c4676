"""The surrogate of `auto`: a drifting Gaussian process for each target."""

from functools import cached_property

import numpy as np

from driftopt.advising.advice import Lag
from driftopt.advising.auto.domain import Domain
from driftopt.advising.auto.history import History
from driftopt.advising.auto.periods import RECENT_CHUNKS
from driftopt.advising.auto.target import ResultModel
from driftopt.advising.outcomes import preferred_directions
from driftopt.advising.parts import Band, Surrogate
from driftopt.advising.record import Chunk, Record
from driftopt.advising.request import Request
from driftopt.advising.skill import Skill
from driftopt.core.arrays import Array, Indices

LEAD_ROWS = 20_000  # of the log, that a later chunk may still feel


class DriftingProcess(Surrogate):
    def __init__(self, record: Record, rng: np.random.Generator) -> None:
        self._record = record
        self.history = history = History(record)
        self.domain = Domain(history, len(record.space), rng)
        signs, self._wanted = preferred_directions(record)
        Z = history.standardize(history.inputs)
        given = {name: delay / history.step for name, delay in record.delays.items()}
        self.targets = [
            ResultModel(history, Z, i, signs[i], given.get(name), rng)
            for i, name in enumerate(record.targets)
        ]
        self.named = dict(zip(record.targets, self.targets, strict=True))
        late = [name for name, target in self.named.items() if any(target.lag[:2])]
        self.delays = {name: self._lag(name) for name in late}
        self.notes = tuple(self._notes())

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        response, count = self.targets[0].response, len(self._record.chunks)
        pilot = response.pilot
        probes = pilot.rows.Z[:: 1 + len(pilot.rows.Z) // 100]
        shares = np.bincount(pilot.rows.period, pilot.influence(probes) + 1e-300)
        per_row = (shares / shares.sum() / np.bincount(response.period))[response.period]
        return np.bincount(self.history.chunks[response.rows], per_row, count).astype(float)

    def skills(self) -> dict[str, Skill]:
        return {name: target.trust.skill for name, target in self.named.items()}

    def predict(self, inputs: Array) -> Array:
        Z = self.history.standardize(inputs)
        return np.column_stack([target.expected(Z) for target in self.targets])

    def measurements(self, inputs: Array) -> Band:
        Z = self.history.standardize(inputs)
        return Band(*np.stack([target.measurements(Z) for target in self.targets], axis=2))

    def levels(self, inputs: Array) -> Band:
        Z = self.history.standardize(inputs)
        return Band(*np.stack([target.level(Z) for target in self.targets], axis=2))

    def forecast(self, later: Chunk, rows: Indices) -> Band:
        history, bands = self.history, []
        lead = history.inputs[-LEAD_ROWS:]
        Z = history.standardize(np.vstack([lead, later.values]))
        clock = np.append(history.clock[-LEAD_ROWS:], history.continued(later))
        for target in self.targets:
            lagged = target.lag.lagged(clock, Z, history.controls, len(lead) + rows)
            bands.append(target.forecast(*lagged, clock[len(lead) + rows]))
        return Band(*np.stack(bands, axis=2))

    def change(self, inputs: Array, start: Array) -> Band:
        Z, origin = self.history.standardize(inputs), self.history.standardize(start)
        return Band(*np.stack([target.change(Z, origin) for target in self.targets], axis=2))

    def trusted(self, request: Request) -> tuple[Array, Array]:
        """The least and greatest settings on whose effect the log can be believed.

        A control that is raised after high readings seems to cause them, whatever it does. So it
        is not moved in the direction that this illusion favours.
        """
        record, n = self._record, len(request.current)
        lower, upper = record.screening.floors.copy(), np.full(n, np.inf)
        for target, directions in zip(self.targets, self._wanted, strict=True):
            for wanted in directions:
                tempting = -wanted * target.reactions
                lower = np.where(tempting < 0, np.maximum(lower, request.current), lower)
                upper = np.where(tempting > 0, request.current, upper)
        lower = np.clip(lower, request.lower, request.upper)
        return lower, np.clip(upper, lower, request.upper)

    def _lag(self, name: str) -> Lag:
        delay, settling = (float(each * self.history.step) for each in self.named[name].lag[:2])
        duration = self._record.duration_text
        parts = [f"a delay of {duration(delay)}"] * bool(delay)
        parts += [f"a time constant of {duration(float(f'{settling:.2g}'))}"] * bool(settling)
        return Lag(delay, settling, " and ".join(parts))

    def _notes(self) -> list[str]:
        history, notes = self.history, []
        for name, target in self.named.items():
            response = target.response
            if name in self.delays:
                notes.append(
                    f"{name} follows the controls with {self.delays[name].text}; the advice is for "
                    "the settled effect."
                )
            if target.held:
                notes.append(f"{name} repeats its values, so it has {target.readings:,} readings.")
            if len(response.rows) < target.readings:
                notes.append(
                    f"{name}: the model uses {len(response.rows):,} of {target.readings:,} "
                    "readings, the latest in a run and the others evenly spaced."
                )
            if target.scaled.logged:
                notes.append(f"{name} is modelled on a log scale, so its prediction is a median.")
            if share := response.outlier_share:
                notes.append(f"{name}: about {share:.1%} of the rows were discounted as outliers.")
        if self.targets[0].response.periods.merged.any():
            notes.append(f"Chunks before the latest {RECENT_CHUNKS} were merged into periods.")
        if history.logged:
            notes.append(f"Taken by logarithm, for spanning decades: {', '.join(history.logged)}.")
        if self.domain.is_collinear:
            notes.append("The columns move together in the log, so advice stays near logged rows.")
        return notes
