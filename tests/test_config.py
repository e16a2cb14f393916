import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.config import Config, read_config
from counterd.errors import InputError
from counterd.settings import parse_settings
from tests.support.helpers import ROOT


def test_the_simulation_example_shows_the_defaults():
    assert read_config(ROOT / "config" / "simulation.yaml").model_dump() == Config().model_dump()


def test_a_bare_heading_turns_its_section_on_and_only_null_turns_it_off():
    bare = parse_settings(b"serials:\n  # watch_list: a.csv\nfitness:\n  limits:\n", Config, "a")
    assert (bare.serials.reject_duplicates, bare.fitness) == (True, Config().fitness)
    assert parse_settings(b"serials: null\n", Config, "a").serials is None
    with pytest.raises(InputError, match=r"line 1: ssp\.port: it must be given"):
        parse_settings(b"ssp:\n", Config, "a")


def test_the_machine_example_is_valid_with_every_default_spelled_out():
    text = (ROOT / "config" / "machine.yaml").read_text()
    defaults, examples = text.split("  # For example:")
    spelled_out = re.sub(r"(?m)^( *)# ([a-z_]+: )(?!.*for example)", r"\1\2", defaults) + examples
    assert (
        parse_settings(spelled_out.encode(), Config, "a").model_dump()
        == parse_settings(text.encode(), Config, "a").model_dump()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pack: XTS\ntransport:\n  pich_mm: 100", "line 3: transport.pich_mm: unknown key; did you mean pitch_mm"),
        ("transport:\n  pitch_mm: wide", r"line 2: transport.pitch_mm: .*number \(found 'wide'\)"),
        ("authenticate: 'no'", "line 1: authenticate"),
        ("pack: XTS\npack: USD", "line 2: pack is set twice"),
        (
            "transport:\n  pockets:\n    - {name: a, kind: reject, sensor_mm: 5}\n    - {name: b, knd: 1}",
            "line 4.*mean kind",
        ),
        ("transport:\n  routes: {suspect: stacker}", "not a reject pocket"),
        ("transport:\n  pitch_mm: .nan", "line 2"),
        ("a: &x [1]\nb: *x", "line 2: aliases"),
        ("[" * 5000, "nested too deeply"),
        ("pack: [", "line 1"),
        ("sensor:\n  driver: usb", "driver must be one of genicam, stream"),
        ("board:\n  driver: serial\n  port: a\n  baud: 3", "line 4: board.baud"),
    ],
    ids=range(12),
)
def test_a_wrong_key_or_value_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=f"my.yaml, .*{message}"):
        parse_settings(text.encode(), Config, "my.yaml")


@given(
    st.binary()
    | st.lists(st.sampled_from([*"[]{}:-,?\n ", "transport", "pockets", "!!int ", "1", "<<"]))
    .map("".join)
    .map(str.encode)
)
def test_any_bytes_give_a_configuration_or_a_message(content):
    try:
        assert parse_settings(content, Config, "my.yaml").transport.stackers
    except InputError as error:
        assert str(error).startswith("my.yaml")
