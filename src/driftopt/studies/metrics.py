"""The scores that a run can have."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    sign: int | None  # 1 if lower is better, -1 if higher is, None if that depends on the problem
    curve: str | None = None  # its name per environment
    axis: str = ""


METRICS = {
    "migd": Metric("MIGD", 1, "igd", "IGD"),
    "migd_plus": Metric("MIGD+", 1, "igd_plus", "IGD+"),
    "mgd": Metric("Mean generational distance", 1, "gd", "GD"),
    "spacing": Metric("Spacing", 1, "spacing", "Spacing"),
    "loss": Metric("Loss of the recommended settings", 1, "loss", "Loss"),
    "ms": Metric("Maximum spread", -1, "ms", "Maximum spread"),
    "mhv": Metric("Mean hypervolume", -1, "hv", "Hypervolume"),
    "mhvd": Metric("Mean hypervolume difference", 1, "hvd", "Hypervolume difference"),
    "offline_error": Metric("Offline error", 1, "offline_error", "Offline error"),
    "error_before_change": Metric("Error before change", 1, "error_before_change", "Final error"),
    "error": Metric("True error", 1, "error", "True error"),
    "value": Metric("Objective value", None, "value", "Objective value"),
    "evaluations": Metric("Evaluations spent", 1, "evaluations", "Evaluations"),
    "seconds": Metric("Processor seconds", 1),
}
COSTS = ("evaluations", "seconds")  # shown, but not contested


def stored_name(index: int) -> str:
    """What a user's metric is called in the results file, so that its label can change."""
    return f"user_{index + 1}"
