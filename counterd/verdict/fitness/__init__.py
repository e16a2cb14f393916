"""Measuring a note's defects, and deciding whether it is fit to go out again."""
