"""Handing out a saved tracker's rows without waking its method.

Waking it replays the running step, and loading Numba for that takes longer than all else in a
command. So a process that is awake anyway calls `prepare` before it saves, and the next one only
has to take rows from the saved batch.
"""

from typing import Any

from driftopt import __version__
from driftopt.core.files import PathLike
from driftopt.core.state import write_state
from driftopt.tracking.driver import Batch
from driftopt.tracking.pending import Pending
from driftopt.tracking.tracker import Tracker


def prepare(tracker: Tracker) -> None:
    """Let the method work out its next batch now. No row is handed out."""
    tracker._driver.next_batch(tracker._record.asked)


class Dormant(Tracker):
    """Good for `load`, one `ask` and `save`. It wakes on loading if that `ask` needs the method."""

    _tree: dict[str, Any] | None = None

    def _restore(self, tree: dict[str, Any]) -> None:
        working = tree["working"]
        saved = working["release"] == __version__ and working["driver"]["batch"]
        batch = Batch(*saved) if saved else None
        patient = not self.patience or working.get("idle_asks", 0) < self.patience
        if batch is None or not (batch.handed < len(batch.U) or patient):
            super()._restore(tree)
            return
        self._record.restore(tree["record"])
        self._pending, self.extra = Pending(*tree["pending"]), tree["extra"]
        self._tree, self._driver.batch, self._idle_asks = tree, batch, working["idle_asks"]

    def save(self, path: PathLike, extra: Any = None) -> None:
        tree, batch = self._tree, self._driver.batch
        if tree is None or batch is None:
            super().save(path, extra)
            return
        tree["record"]["asked"] = self._record.asked
        tree["pending"] = [self._pending.ids, self._pending.X]
        tree["extra"] = self.extra if extra is None else extra
        tree["working"]["idle_asks"] = self._idle_asks
        tree["working"]["driver"]["batch"] = [batch.U, batch.first_id, batch.handed, batch.told]
        write_state(path, "tracker", tree)
