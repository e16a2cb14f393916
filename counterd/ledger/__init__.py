"""Typed records, and the one fold that turns them into deposits, pockets and credits. No I/O."""
