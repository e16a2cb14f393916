"""Header cards: what is printed on them, and how a machine finds and reads them."""
