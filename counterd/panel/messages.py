"""What the daemon and the panel's process say to each other, one JSON line each."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from counterd.machine.commands import Role
from counterd.machine.situation import Action
from counterd.panel.settings import PanelSettings

Json = dict[str, Any]


class Message(BaseModel):
    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


class Welcome(Message):
    """The daemon's first line."""

    settings: PanelSettings
    state: str
    demo: bool


class RunCommand(BaseModel):
    kind: Literal["command"] = "command"
    name: str
    arguments: Json
    operator: str
    role: Role
    key: str | None = None  # the same for each repeat


class LogIn(BaseModel):
    kind: Literal["login"] = "login"
    operator: str
    role: Role | None  # None for a wrong password
    client: str


class LogOut(BaseModel):
    kind: Literal["logout"] = "logout"
    operator: str


class ListPacks(BaseModel):
    kind: Literal["packs"] = "packs"


class Simulate(BaseModel):
    """Only in the demo."""

    kind: Literal["simulate"] = "simulate"
    action: str | None = None
    picture: str | None = None


Wish = Annotated[RunCommand | LogIn | LogOut | ListPacks | Simulate, Field(discriminator="kind")]


class Request(Message):
    number: int
    wish: Wish


class Refusal(BaseModel):
    detail: str
    question: str | None = None
    answers: list[Action] = []


class Report(Message):
    """The status, the answer to a request, or both."""

    status: Json | None = None
    number: int | None = None
    reply: Json = {}
    repeated: bool = False
    refusal: Refusal | None = None
    unconfirmed: str | None = None
