"""State files of release 0.1.0, where each end of a limit is an unnamed constraint."""

from typing import Any


def with_named_limits(tree: dict[str, Any]) -> dict[str, Any]:
    """A saved tracker's tree. Its constraints keep their order, so only its settings change."""
    live = tree["extra"].get("live", {}) if isinstance(tree["extra"], dict) else {}
    ends = live.get("limits", [])  # column, sign, bound
    if ends != [[f"g{i + 1}", 1, 0] for i in range(len(ends))]:
        limits: dict[str, list[float | None]] = {}
        for column, sign, bound in live.pop("limits"):
            limits.setdefault(column, [None, None])[sign > 0] = bound
        tree["settings"] |= {"constraints": 0, "limits": limits}
    return tree
