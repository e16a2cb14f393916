import pytest

from benchmarks.several_packs import compare
from counterd.errors import InputError
from counterd.verdict.jury import Jury
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import amended, load_pack, unpack
from counterd.verdict.pack_set import PackSet, load_packs, real_currencies, split_names, unpack_set

pytestmark = pytest.mark.offline


def test_the_pack_that_knows_a_note_judges_it_wherever_it_stands(mint, feeder):
    jury = Jury(load_packs(["USD", "XTS", "EUR"]))
    for kind, outcome in (("genuine", "genuine"), ("no_thread", "suspect"), ("genuine", "genuine")):
        judge, verdict = jury.judge(feeder.scan(mint.note("20", kind=kind)))
        assert (judge.pack.manifest.name, verdict.design.money) == ("XTS", "20 XTS")
        assert verdict.authenticity.replace("counterfeit", "suspect") == outcome


def test_a_note_that_two_packs_claim_is_rejected_and_a_suspicion_stands(xts, mint, feeder):
    designs = [design.model_copy(update={"currency": "XXX"}) for design in xts.manifest.designs]
    jury = Jury(PackSet.of(xts, load_pack("USD"), unpack(amended(xts, name="twin", designs=designs), "twin")))
    verdict = jury.judge(feeder.scan(mint.note("20")))[1]
    assert (verdict.reason, verdict.design, verdict.authenticity) == ("ambiguous", None, "unchecked")
    assert verdict.detail == "it fits 20 XTS of XTS and 20 XXX of twin"
    assert jury.judge(feeder.scan(mint.note("20", kind="toner")))[1].reason in ("suspect", "counterfeit")


def test_packs_together_are_one_file_and_one_alone_is_itself(xts):
    packs = load_packs(["USD", "usd", "KRW"])
    assert (packs.name, unpack_set(packs.content, "kept").name) == ("USD,KRW", "USD,KRW")
    assert load_packs(["XTS", "XTS"]).sha256 == xts.sha256
    with pytest.raises(InputError, match=r"kept: the packs are damaged"):
        unpack_set(packs.content[:500] + b"?" + packs.content[501:], "kept")


def test_names_split_at_commas_unless_a_file_has_them(tmp_path):
    (tmp_path / "a,b.pack").touch()
    assert split_names(["USD, EUR", "a,b.pack"], tmp_path) == ["USD", "EUR", "a,b.pack"]
    assert real_currencies() == ["EUR", "KRW", "MXN", "USD"]


def test_real_notes_count_together_as_they_do_alone(real_notes):
    found = compare([label for label in read_labels(real_notes) if label.split == "test"][::5])
    assert (found["wrong together"], found["counted together"]) == (0, found["counted alone"])
    assert found["counted alone"] > 0.9 * found["own notes"]
