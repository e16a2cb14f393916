"""Where notes go, and what is said of them, when the configuration says nothing."""

from dataclasses import replace
from decimal import Decimal

import pytest

from counterd.config import read_config
from counterd.machine import interfaces as hardware
from counterd.machine.admission import stream_objection
from counterd.machine.note_record import category
from counterd.machine.situation import QuestionError, RefusedError
from counterd.machine.transport import Transport
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.manifest import Design
from counterd.verdict.pack_set import PackSet
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict
from tests.support.bench import DESIGNS, Note
from tests.support.helpers import ROOT

pytestmark = pytest.mark.offline


@pytest.mark.parametrize(
    ("reason", "authenticity", "expected"),
    [
        *(("jam", "genuine", "1"), ("too_close", "genuine", "1"), ("late", "genuine", "1")),
        *(("damaged", "unchecked", "1"), ("composed", "unchecked", "2"), ("suspect", "suspect", "2")),
        *(("unauthenticated", "unchecked", "3"), ("other_face", "genuine", "4"), (None, "unchecked", None)),
    ],
)
def test_the_ecbs_categories(reason, authenticity, expected):
    assert category(Verdict(reason and Reason(reason), DESIGNS[0], "A", authenticity)) == expected


@pytest.mark.parametrize("routes", [None, {}, {"suspect": "suspects"}])
def test_what_must_not_be_given_back_goes_to_the_suspects(routes):
    transport = read_config(ROOT / "config" / "machine.yaml").transport
    if routes is not None:
        transport = Transport.model_validate(transport.model_dump() | {"routes": routes})
    kept = {reason.value for reason in Reason if transport.pocket_for(reason) == "suspects"}
    assert kept == {"suspect", "counterfeit", "composed", "inked", "watched", "duplicate", "unauthenticated"}


@pytest.mark.parametrize("reason", [Reason.COMPOSED, Reason.WATCHED])
def test_stop_on_suspect_stops_for_each_of_them(make_bench, reason):
    bench = make_bench()
    bench.controller.transport = bench.transport.model_copy(update={"stop_on_suspect": True})
    assert list(bench.run(Note(5, refused=reason)).daemon.ledger.faults) == ["suspect"]


@pytest.mark.parametrize(
    ("series", "value", "limit"), [("Europa", 5, 0.04), ("first", 10, 0.06), ("", 50, 0.07), ("", 5, None)]
)
def test_a_euros_soil_limit_is_its_own_or_an_error(xts, series, value, limit):
    design = Design(currency="EUR", value=Decimal(value), series=series)
    objection = Limits().objection_to(manifest := xts.manifest.model_copy(update={"designs": [design]}))
    assert (None if objection else Limits().of("soil", design)) == limit
    assert Limits(soil_density=0.05).objection_to(manifest) is None


def test_no_note_is_genuine_without_its_size(xts, judge, mint, feeder):
    scan = feeder.scan(mint.note("20", wear=0))
    unscaled = scan.stream.model_copy(update={"to_scale": False})
    assert [judge.judge(x).authenticity for x in (scan, replace(scan, stream=unscaled))] == ["genuine", "unchecked"]
    assert "not to scale" in stream_objection(unscaled, PackSet.of(xts), simulated=True, authenticate=True)


def test_a_lost_host_does_not_block_a_recount(make_bench):
    bench = make_bench(host="owner").run(5, 10)
    bench.tell(hardware.Disconnected("host", "silent"))
    bench.command("recount")
    assert bench.run(*bench.take("s0")).command("recounted")["totals"] == {"EUR": "15"}
    with pytest.raises(RefusedError, match="host_lost"):
        bench.command("start")


def test_a_supervisor_cannot_credit_the_next_customer_unasked(make_bench):
    bench = make_bench(host="owner").run(50)
    bench.command("recount")
    bench.run(*bench.take("s0"), 5).command("recounted")
    bench.outbox.end_turn()
    bench.outbox.move_on()
    with pytest.raises(RefusedError, match="credited only"):
        bench.command("settle", comment="found", credit=True)
    with pytest.raises(QuestionError, match="whoever is at the machine now"):
        bench.command("reconcile", outcome="resend")
    assert (bench.command("reconcile", outcome="paid")["credits"]["in_doubt"], bench.poll()) == ({}, 0)
