"""Advice from logged chunks of a drifting process. Start at `advisor.Advisor`."""
