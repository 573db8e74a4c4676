"""State files of release 0.1.0, where each end of a limit is an unnamed constraint."""

from pathlib import Path

from driftopt.core.state import read_state, write_state
from driftopt.tracking.tracker import Tracker


def with_named_limits(tracker: Tracker, path: Path) -> Tracker:
    """The tracker from `path`. Its constraints keep their order, so only its settings change."""
    live = tracker.extra.get("live", {}) if isinstance(tracker.extra, dict) else {}
    ends = live.get("limits", [])  # column, sign, bound
    if ends == [[f"g{i + 1}", 1, 0] for i in range(len(ends))]:
        return tracker
    from tempfile import TemporaryDirectory

    limits: dict[str, list[float | None]] = {}
    for column, sign, bound in ends:
        limits.setdefault(column, [None, None])[sign > 0] = bound
    tree = read_state(path, "tracker")
    tree["settings"] |= {"constraints": 0, "limits": limits}
    del tree["extra"]["live"]["limits"]
    with TemporaryDirectory() as folder:  # commands that only read must leave the file as it is
        write_state(Path(folder, path.name), "tracker", tree)
        return Tracker.load(Path(folder, path.name))
