"""What the joint network puts out."""

from counterd.verdict.manifest import DIRECTIONS

MAPS_SHAPE = (32, 13, 28)
CELLS_SHAPE = (13, 28, 16)
HIDDEN = 32


def logit_count(designs: int) -> int:
    return designs + len(DIRECTIONS) + 2


def heads(designs: int) -> dict[str, slice]:
    """Where each head lies among the logits. Authenticity is genuine, then counterfeit."""
    return {"value": slice(0, designs), "direction": slice(designs, -2), "authenticity": slice(-2, None)}
