"""Keeps the baselines' results between runs: they are slow, and do not depend on the advisor."""

import json
from pathlib import Path


def remembered(path, key, compute):
    """`compute()`, or what the JSON file holds for `key`. Delete the file if a baseline changes."""
    if path is None:
        return compute()
    path = Path(path)
    known = json.loads(path.read_text()) if path.exists() else {}
    if key not in known:
        known[key] = compute()
        path.write_text(json.dumps(known, indent=1))
    return known[key]
