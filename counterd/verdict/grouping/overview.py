"""Pictures by which the owner names the groups."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from counterd.arrays import Array
from counterd.files import write_whole
from counterd.verdict.drawing import to_png
from counterd.verdict.grouping.index import Pile, StoredFace
from counterd.verdict.grouping.sorter import picture_of, read_face

GROUPS_A_PAGE = 20
LARGE, SMALL = (440, 210), (212, 101)
GAP, CAPTION = 8, 34
DOUBTFUL = 4


def shown(picture: Array, size: tuple[int, int], *, turned: bool) -> Image.Image:
    return ImageOps.contain(Image.fromarray(picture), size).convert("RGB").rotate(180 * turned)


def face_picture(pile: Pile, key: str, face: StoredFace, size: tuple[int, int]) -> Image.Image:
    """Lying as its group's picture does."""
    return shown(picture_of(read_face(pile, key, face), below=face.below), size, turned=face.turned)


def write_overview(pile: Pile) -> list[Path]:
    """Each group's most typical note, and beside it those that joined last, among which a mistake would be."""
    groups, pages = list(pile.groups), list[Path]()
    width, height = LARGE[0] + 2 * SMALL[0] + 7 * GAP, CAPTION + LARGE[1] + 2 * GAP
    for start in range(0, len(groups), GROUPS_A_PAGE):
        own = groups[start : start + GROUPS_A_PAGE]
        page = Image.new("RGB", (2 * width, (len(own) + 1) // 2 * height), "white")
        for place, group in enumerate(own):
            page.paste(_card(pile, group, (width, height)), (place % 2 * width, place // 2 * height))
        pages.append(pile.folder / (f"groups-{len(pages) + 1}.png" if pages else "groups.png"))
        write_whole(pages[-1], to_png(page))
    return pages


def _card(pile: Pile, group: int, size: tuple[int, int]) -> Image.Image:
    card, (typical, *rest), other = Image.new("RGB", size, "white"), pile.groups[group], pile.other_face(group)
    caption = f"Group {group}: {len(rest) + 1} {'notes' if rest else 'note'}"
    caption += f", the other face of group {other}" if other else ""
    ImageDraw.Draw(card).text((2 * GAP, GAP), caption, "black", ImageFont.load_default(22))
    card.paste(face_picture(pile, *typical, LARGE), (2 * GAP, CAPTION))
    for place, (key, face) in enumerate(rest[-DOUBTFUL:]):
        corner = LARGE[0] + 3 * GAP + place % 2 * (SMALL[0] + GAP), CAPTION + place // 2 * (SMALL[1] + GAP)
        card.paste(face_picture(pile, key, face, SMALL), corner)
    return card
