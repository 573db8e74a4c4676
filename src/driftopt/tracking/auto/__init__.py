"""The default tracker, `auto`."""
