"""The configuration file. `config/` holds commented examples."""

from pathlib import Path

from pydantic import Field

from counterd.machine.transport import Transport
from counterd.settings import Settings, read_settings
from counterd.verdict.judge import USUAL_TRANSMISSION


class Simulation(Settings):
    dpi: int = Field(100, ge=50, le=400)
    forgeries: float = Field(0.05, ge=0, le=1)
    misfeeds: float = Field(0.03, ge=0, le=1)
    jams: float = Field(0, ge=0, le=1)
    distinct_notes: int = Field(240, ge=1, le=2000)


class Config(Settings):
    pack: str = "XTS"
    authenticate: bool = True
    paper_transmission: float = Field(USUAL_TRANSMISSION, gt=0, lt=1)
    transport: Transport = Transport()
    simulation: Simulation = Simulation()

    def at_rate(self, notes_per_minute: float | None) -> "Config":
        if notes_per_minute is None:
            return self
        transport = self.transport.model_copy(update={"notes_per_minute": notes_per_minute})
        return self.model_copy(update={"transport": transport})


def read_config(path: Path | None) -> Config:
    return read_settings(path, Config) if path else Config()
