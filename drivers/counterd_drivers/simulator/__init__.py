"""A counting machine in software."""
