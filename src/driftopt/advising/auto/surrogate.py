"""The surrogate of `auto`: a drifting Gaussian process for each target."""

from functools import cached_property

import numpy as np

from driftopt.advising.auto.evidence import Evidence
from driftopt.advising.auto.history import RECENT_CHUNKS, History
from driftopt.advising.auto.summary import MAX_CELLS
from driftopt.advising.auto.target import TUNING_ROWS, Target
from driftopt.advising.parts import Band, Surrogate
from driftopt.advising.record import Record
from driftopt.core.arrays import Array


class DriftingProcess(Surrogate):
    def __init__(self, record: Record, rng: np.random.Generator) -> None:
        self.history = history = History(record)
        self.evidence = Evidence(history, len(record.space), rng)
        columns = history.values[:, len(record.inputs) :].T
        self.targets = [Target(history, y, rng) for y in columns]
        self.notes = tuple(self._notes(record))

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        history, process = self.history, self.targets[0].process
        probes = process.rows.Z[:: 1 + len(process.rows.Z) // 100]
        shares = np.bincount(process.rows.period, process.influence(probes) + 1e-300)
        per_row = np.repeat(shares / shares.sum() / history.counts, history.chunk_counts)
        return per_row * history.sizes

    def predict(self, inputs: Array) -> Array:
        Z = self.history.standardize(inputs)
        return np.column_stack([target.expected(Z) for target in self.targets])

    def measurements(self, inputs: Array, ahead: int = 0) -> Band:
        Z = self.history.standardize(inputs)
        return Band(*np.stack([target.measurements(Z, ahead) for target in self.targets], axis=2))

    def change(self, inputs: Array, start: Array) -> Band:
        Z, origin = self.history.standardize(inputs), self.history.standardize(start)
        return Band(*np.stack([target.change(Z, origin) for target in self.targets], axis=2))

    def _notes(self, record: Record) -> list[str]:
        history, notes = self.history, []
        if len(history.values) > MAX_CELLS:
            cells = len(self.targets[0].process.rows.y)
            notes.append(
                f"All {len(history.values):,} rows were averaged into {cells:,} cells of "
                f"neighbouring rows; the model's scales come from a sample of {TUNING_ROWS}."
            )
        if history.chunk_counts.max() > 1:
            notes.append(f"Chunks before the latest {RECENT_CHUNKS} were merged into periods.")
        for name, target in zip(record.targets, self.targets, strict=True):
            if target.scaled.logged:
                notes.append(f"{name} is modelled on a log scale, so its prediction is a median.")
            if share := target.outlier_share:
                notes.append(f"{name}: about {share:.1%} of the rows were discounted as outliers.")
        if self.evidence.is_sheet:
            notes.append("The columns move together in the log, so advice stays near logged rows.")
        return notes
