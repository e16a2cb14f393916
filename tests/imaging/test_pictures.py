import pillow_heif
import pytest
from PIL import Image

from counterd.errors import InputError
from counterd.imaging.pictures import read_picture

pytestmark = pytest.mark.offline

RED, *OTHERS = (Image.new("RGB", (128, 64), colour) for colour in ("red", "green", "blue"))


def is_red(path):
    return read_picture(path)[32, 64].tolist() == pytest.approx([255, 0, 0], abs=8)


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "tiff"])
def test_several_frames_are_refused_and_one_is_read(suffix, tmp_path):
    RED.save(path := tmp_path / f"notes.{suffix}", save_all=True, append_images=OTHERS)
    with pytest.raises(InputError, match=r"notes.*several (frames|pages)"):
        read_picture(path)
    RED.save(path, save_all=True)
    assert is_red(path)


def test_a_heif_of_several_photos_is_refused(tmp_path):
    heif = pillow_heif.from_pillow(RED)
    heif.add_from_pillow(OTHERS[0])
    heif.save(tmp_path / "notes.heic")
    with pytest.raises(InputError, match="several frames"):
        read_picture(tmp_path / "notes.heic")


def test_a_phone_s_previews_are_part_of_one_photo(tmp_path):
    RED.save(tmp_path / "note.jpg", "MPO", save_all=True, append_images=OTHERS)
    heif = pillow_heif.from_pillow(RED)
    heif.info["thumbnails"] = [64]
    heif.save(tmp_path / "note.heic")
    assert is_red(tmp_path / "note.jpg")
    assert is_red(tmp_path / "note.heic")
