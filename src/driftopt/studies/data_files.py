"""Keeps runs apart that were made with different versions of the user's data files."""

from pathlib import Path

from driftopt.running.dependencies import Dependencies
from driftopt.running.fingerprint import fingerprint
from driftopt.studies.plan import StudyPlan
from driftopt.studies.store import Store


class DataFiles:
    """They cannot be part of a key from the start: only running tells them from output files."""

    def __init__(self, plan: StudyPlan, store: Store, home: Path) -> None:
        """Gives each of the plan's cases the key for its files as they are now."""
        self._store = store
        self._cases: dict[str, tuple[str, list[Dependencies], dict[str, str]]] = {}
        known: dict[int, Dependencies] = {}
        keys = {}
        for case in plan.cases:
            for thing in case.given:
                if id(thing) not in known:
                    known[id(thing)] = Dependencies(thing, home)
            dependencies = [known[id(thing)] for thing in case.given]
            if not (data := _data(dependencies)):
                continue
            versions = store.versions(case.key)
            fitting = (
                k for k, old in versions.items() if not any(s.edited(old) for s in dependencies)
            )
            key = next(
                fitting, fingerprint([case.key, sorted(data.items())]) if versions else case.key
            )
            keys[case.key] = key
            self._cases[key] = case.key, dependencies, versions.get(key, data)
        plan.rekey(keys)

    def note(self, keys: set[str]) -> None:
        """Call this before storing runs of these cases."""
        versions = []
        for key in keys & self._cases.keys():
            base, dependencies, files = self._cases[key]
            versions.append((key, base, dict(files.items() & _data(dependencies).items())))
        self._store.note_data(versions)


def _data(dependencies: list[Dependencies]) -> dict[str, str]:
    return {name: digest for each in dependencies for name, digest in each.data().items()}
