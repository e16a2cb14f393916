"""Sensor lines as a byte stream, live or recorded."""
