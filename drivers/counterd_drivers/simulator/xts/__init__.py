"""XTS, an invented currency drawn in code."""
