"""Sorts unlabelled notes by design and face, and keeps them in a folder in which each group is named once."""
