"""The web panel. It runs in a process of its own, so that no page can delay a verdict."""
