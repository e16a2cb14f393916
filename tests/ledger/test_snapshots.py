import hashlib
import json

import pytest
from pydantic import TypeAdapter

from counterd.ledger import records
from counterd.ledger.ledger import SNAPSHOT_VERSION, Ledger, from_snapshot, snapshot
from tests.support.bench import Note
from tests.support.helpers import ROOT

pytestmark = pytest.mark.offline


def test_a_snapshot_holds_the_whole_ledger(make_bench):
    bench = make_bench(host="listener").run(50, Note(5, forged=True))
    bench.command("manual", value="5")
    bench.command("recount")
    bench.run(*bench.take("s0"), 10).command("recounted", force=True)
    bench.command("close")
    bench.command("setup", mode="single", value="10", stop_amount="100")
    ledger = bench.daemon.ledger
    assert from_snapshot(json.loads(json.dumps(snapshot(ledger).stored()))["books"]) == ledger


def field_names(schema):
    if isinstance(schema, dict):
        own = [schema["name"]] if schema.get("type") == "dataclass-field" else []
        return own + field_names(list(schema.values()))
    return [name for each in schema for name in field_names(each)] if isinstance(schema, list) else []


def test_a_ledger_of_another_shape_has_another_snapshot_version():
    """Or a stored snapshot would be read with defaults in place of what its log says."""
    shape = " ".join(sorted(field_names(TypeAdapter(Ledger).core_schema)))
    assert (SNAPSHOT_VERSION, hashlib.sha256(shape.encode()).hexdigest()[:8]) == (7, "4dd11ad8")


def test_the_auditors_guide_names_every_kind_of_record():
    guide = (ROOT / "docs" / "auditor.md").read_text()
    assert [kind for kind in records.KINDS if f"`{kind}`" not in guide] == []
