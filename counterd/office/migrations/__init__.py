"""Alembic's scripts for the office's tables."""
