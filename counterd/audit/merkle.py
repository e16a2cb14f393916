"""The Merkle tree of RFC 9162, section 2.1, grown one leaf at a time."""

from dataclasses import dataclass, field
from hashlib import sha256


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\0" + leaf).digest()


@dataclass
class Tree:
    """Holds only the roots of its perfect subtrees, one for each set bit of its size, the largest first."""

    size: int = 0
    peaks: list[bytes] = field(default_factory=list)

    @classmethod
    def restore(cls, size: int, peaks: bytes) -> "Tree":
        if len(peaks) != 32 * size.bit_count():
            raise ValueError("the stored subtree roots do not fit the size")
        return cls(size, [peaks[start : start + 32] for start in range(0, len(peaks), 32)])

    def copy(self) -> "Tree":
        return Tree(self.size, self.peaks.copy())

    def append(self, node: bytes) -> None:
        carry = self.size
        while carry & 1:
            node, carry = sha256(b"\1" + self.peaks.pop() + node).digest(), carry >> 1
        self.peaks.append(node)
        self.size += 1

    def root(self) -> bytes:
        if not self.peaks:
            return sha256().digest()
        node = self.peaks[-1]
        for peak in reversed(self.peaks[:-1]):
            node = sha256(b"\1" + peak + node).digest()
        return node
