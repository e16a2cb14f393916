from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, Self

from pydantic_core import core_schema

from counterd.money import amount_text


class Denomination(NamedTuple):
    """A face value in a currency. It is stored and shown as "20 EUR"."""

    currency: str
    value: Decimal

    def __str__(self) -> str:
        return f"{amount_text(self.value)} {self.currency}"

    @classmethod
    def parse(cls, text: object) -> Self:
        if isinstance(text, cls):
            return text
        try:
            value, currency = str(text).split()
            return cls(currency, Decimal(value))
        except (ValueError, InvalidOperation):
            raise ValueError(f"{text!r} is not a denomination such as 20 EUR") from None

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls.parse, serialization=core_schema.to_string_ser_schema())
