"""The list of expected amounts, on the bench."""

import pytest

from counterd.ledger import records

pytestmark = pytest.mark.offline


def expect(bench, **deposits):
    bench.daemon.write(records.Expecting(batch=0, deposits={name: {"EUR": x} for name, x in deposits.items()}))
    bench.tell()
    return bench


def test_a_deposit_gets_its_listed_amount_once_whatever_the_letter_case(make_bench):
    bench = expect(make_bench(), Till="15", Shop="20")
    assert bench.command("open", reference=" tILL ")["expected"] == {"EUR": "15"}
    bench.run(5).command("close")
    bench.pull_the_plug()
    assert bench.status["expecting"] == {"deposits": 1, "next": [{"reference": "Shop", "expected": {"EUR": "20"}}]}
    assert bench.command("open", reference="Till")["expected"] == {}


def test_a_typed_amount_wins_and_stays(make_bench):
    bench = expect(make_bench(), Till="15")
    assert bench.command("open", reference="Till", expected="25")["expected"] == {"EUR": "25"}
    assert bench.command("open", reference="till")["expected"] == {"EUR": "25"}


def test_a_name_that_was_a_mistake_gives_its_amount_back(make_bench):
    bench = expect(make_bench(), Till="15", Shop="20")
    bench.command("open", reference="Till")
    assert bench.command("open", reference="Shop")["expected"] == {"EUR": "20"}
    status = bench.command("open", reference="Kiosk")
    assert (status["expected"], status["expecting"]["deposits"]) == ({}, 2)
