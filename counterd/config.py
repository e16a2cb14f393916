"""The configuration file. `config/` holds commented examples."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from counterd.audit.checkpoints import MACHINE_PATTERN
from counterd.audit.upkeep import Retention
from counterd.errors import InputError
from counterd.host.control_port import ControlSettings
from counterd.host.ssp.service import SspSettings
from counterd.machine.transport import Transport
from counterd.office.mailbox import OfficeSettings
from counterd.panel.settings import PanelSettings
from counterd.settings import ConfigPath, DriverSettings, Settings, parse_settings, read_file
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.judge import USUAL_TRANSMISSION
from counterd.verdict.pack import shipped_names
from counterd.verdict.pack_set import split_names
from counterd_drivers.simulator.sensor_build import SensorBuild

DRIVERS = "counterd.drivers"
SERIALS_DPI = 200
EXAMPLES = Path(__file__).parent / "examples"  # links to the repository's config and systemd; copies in a wheel
MACHINES = ("basic", "single-pocket", "acceptor", "sorter")


class Serials(Settings):
    watch_list: ConfigPath | None = None
    reject_duplicates: bool = True


class FitnessSettings(Settings):
    always: bool = False  # else it is measured in fitness mode alone
    limits: Limits = Limits()


class Simulation(SensorBuild):
    forgeries: float = Field(0.05, ge=0, le=1)
    misfeeds: float = Field(0.03, ge=0, le=1)
    fronts: float = Field(0.5, ge=0, le=1)
    jams: float = Field(0, ge=0, le=1)
    distinct_notes: int = Field(200, ge=1, le=2000)


def find_driver(name: object, role: str) -> Any:
    for point in entry_points(group=DRIVERS):
        if point.name == name and (driver := point.load()).role == role:
            return driver
    known = sorted(point.name for point in entry_points(group=DRIVERS) if point.load().role == role)
    raise ValueError(f"driver must be one of {', '.join(known)}")


def _as_its_driver_wants(section: Any, info: ValidationInfo) -> Any:
    if not isinstance(section, dict):
        return section
    driver = find_driver(section.get("driver"), str(info.field_name))
    return driver.Settings.model_validate(section, context=info.context)


class Config(Settings):
    machine: str = Field("counterd", pattern=f"^{MACHINE_PATTERN}$")
    state: ConfigPath | None = None
    pack: list[str] = Field(["XTS"], min_length=1)  # one may stand without the list
    authenticate: bool = True
    simulated: bool = False
    paper_transmission: float = Field(USUAL_TRANSMISSION, gt=0, lt=1)
    transport: Transport = Transport()
    serials: Serials | None = None
    fitness: FitnessSettings = FitnessSettings()
    sensor: list[SerializeAsAny[DriverSettings]] = Field([], max_length=8)  # one may stand without the list
    board: SerializeAsAny[DriverSettings] | None = None
    ssp: SspSettings | None = None
    control: ControlSettings | None = None
    panel: PanelSettings | None = None
    office: OfficeSettings | None = None
    audit: Retention = Retention()
    fsn_machine: str | None = Field(None, pattern=r"^[ -~]{1,24}$")
    simulation: Simulation = Simulation()

    @field_validator("sensor", mode="before")
    @classmethod
    def _each_as_its_driver_wants(cls, sections: Any, info: ValidationInfo) -> Any:
        if isinstance(sections, list):
            return [_as_its_driver_wants(section, info) for section in sections]
        return [] if sections is None else [_as_its_driver_wants(sections, info)]

    @field_validator("board", mode="before")
    @classmethod
    def _as_its_driver_wants(cls, section: Any, info: ValidationInfo) -> Any:
        if isinstance(section, dict) and "mounting" in section:
            raise ValueError("only a sensor has a mounting")
        return _as_its_driver_wants(section, info)

    @field_validator("pack", mode="before")
    @classmethod
    def _files_beside_this_one(cls, given: Any, info: ValidationInfo) -> Any:
        names = [given] if isinstance(given, str) else given
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError("should be a pack's name or file, or a list of them")
        folder = info.context["folder"] if info.context else Path()
        names = split_names(names, folder)
        return [name if name.upper() in shipped_names() else str(folder / name) for name in names]

    def own_pack(self, state: Path) -> Path | None:
        """The pack's file, if it belongs among those taught from the panel. It need not exist yet."""
        path = Path(self.pack[0]).resolve()
        return path if len(self.pack) == 1 and path.parent == (state / "packs").resolve() else None

    def with_packs(self, names: list[str] | None) -> "Config":
        return self.model_copy(update={"pack": split_names(names)}) if names else self

    def at_rate(self, notes_per_minute: float | None) -> "Config":
        if notes_per_minute is None:
            return self
        transport = self.transport.model_copy(update={"notes_per_minute": notes_per_minute})
        return self.model_copy(update={"transport": transport})

    def with_serials(self, wanted: bool, watch_list: Path | None) -> "Config":
        """For a simulated sensor, which is given the resolution that serials need."""
        if not (wanted or watch_list or self.serials):
            return self
        serials = (self.serials or Serials()).model_copy(update={"watch_list": watch_list} if watch_list else {})
        simulation = self.simulation.model_copy(update={"dpi": max(self.simulation.dpi, SERIALS_DPI)})
        return self.model_copy(update={"serials": serials, "simulation": simulation})

    def for_the_record(self) -> bytes:
        """Every setting in force, defaults included, without the host's key."""
        return self.model_dump_json(indent=1, exclude={"ssp": {"fixed_key"}}).encode()


def machine_file(name: str) -> Path:
    if name.lower() not in MACHINES:
        raise InputError(f"{name}: the simulated machines are {', '.join(MACHINES)}")
    return EXAMPLES / "config" / f"{name.lower()}.yaml"


def read_config(path: Path | None, machine: str | None = None) -> Config:
    """With both, the file's sections replace those of the example machine."""
    config = parse_settings(read_file(path), Config, str(path.absolute())) if path else Config()
    if machine is None:
        return config
    own = {section: getattr(config, section) for section in config.model_fields_set}
    return read_config(machine_file(machine)).model_copy(update=own)


def state_of(config: Config, given: Path | None) -> Path:
    state = given or config.state
    if state is None:
        raise InputError("say where the audit log lives: state in the configuration, or --state")
    return state
