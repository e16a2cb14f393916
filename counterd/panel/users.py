"""Logins, in users.json in the state folder. Passwords are kept as scrypt hashes."""

import hashlib
import hmac
import os
import re
import secrets
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from counterd.errors import InputError, first_problem
from counterd.files import write_whole
from counterd.machine.commands import Role

FILE_NAME = "users.json"
PASSWORD_LENGTHS = range(8, 201)


def _scrypt(password: str, salt: str) -> str:
    return hashlib.scrypt(password.encode(errors="replace"), salt=salt.encode(), n=2**15, r=8, p=3, maxmem=2**26).hex()


class User(BaseModel, frozen=True):
    role: Role
    salt: str
    scrypt: str

    @classmethod
    def create(cls, role: Role, password: str) -> "User":
        if len(password) not in PASSWORD_LENGTHS:
            raise InputError(f"a password has from {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters")
        salt = secrets.token_hex(16)
        return cls(role=role, salt=salt, scrypt=_scrypt(password, salt))


class Users(BaseModel):
    version: Literal[1] = 1
    users: dict[str, User] = {}

    @classmethod
    def read(cls, state: Path) -> "Users":
        path = state / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except ValidationError as error:
            raise InputError(f"{path}: damaged ({first_problem(error)})") from None

    def write(self, state: Path) -> None:
        state.mkdir(mode=0o750, parents=True, exist_ok=True)
        write_whole(state / FILE_NAME, self.model_dump_json(indent=1).encode(), 0o600)
        if os.geteuid() == 0:  # or the service's user could not read it
            os.chown(state / FILE_NAME, state.stat().st_uid, -1)

    def check(self, name: str, password: str) -> User | None:
        """Takes as long for an unknown name as for a wrong password."""
        user = self.users.get(name)
        return (
            user
            if hmac.compare_digest(_scrypt(password, user.salt if user else ""), user.scrypt if user else "")
            else None
        )


def user_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,31}", text):
        raise InputError(f"{text!r} is not a user name: up to 32 letters, digits and . @ - _")
    return text.lower()
