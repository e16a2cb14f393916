"""What the board's own sensors say of the hopper and the pockets. None of it outlasts the process."""

from dataclasses import dataclass, field


@dataclass
class SensedPiles:
    hopper_loaded: bool | None = None  # None until the board has said
    stacker_emptied: bool = False  # of counted notes, since the daemon started
    _with_sensor: set[str] = field(default_factory=set)  # a pocket without one never reports itself empty
    _landed_in: set[str] = field(default_factory=set)

    def landed(self, pocket: str) -> None:
        self._landed_in.add(pocket)

    def emptied(self, pocket: str, *, held_counted_notes: bool) -> None:
        self._with_sensor.add(pocket)
        self._landed_in.discard(pocket)
        self.stacker_emptied |= held_counted_notes

    def sees_notes_in(self, pocket: str) -> bool:
        return pocket in self._with_sensor and pocket in self._landed_in
