import pypdfium2
import pytest

from tests.support.helpers import counterd

pytestmark = pytest.mark.offline


def test_cards_are_made_of_named_references_and_a_tables(tmp_path):
    (tmp_path / "day.csv").write_text("Reference;Amount\nA;5\nB;6\nC;7\nTotal;18\n")
    counterd("cards", "Z", "--from", tmp_path / "day.csv", "--paper", "letter", "--one-side", "-o", tmp_path / "a.pdf")
    pages = pypdfium2.PdfDocument(tmp_path / "a.pdf")
    assert (len(pages), pages[0].get_size()) == (2, pytest.approx((612, 792), abs=0.5))
