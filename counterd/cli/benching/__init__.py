"""The parts of `counterd bench`."""
