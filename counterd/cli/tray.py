from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.output import complain, json_line, say
from counterd.errors import InputError
from counterd.files import check_writable, write_whole
from counterd.imaging.note_files import find_notes
from counterd.money import amount_text, totals_text
from counterd.tray.model_file import DETECTORS, SECOND_LOOK
from counterd.tray.reading import Reading, open_reader, read_photo
from counterd.tray.showing import as_json, marked_jpeg, require_voice, speak
from counterd.tray.wording import sentence

Detector = Annotated[str, Option("--model", help=f"The detector: {', '.join(DETECTORS)} or a file.", metavar="MODEL")]
SecondLook = Annotated[str, Option(help="The model that names each piece again: a file, or none.", metavar="MODEL")]


def tray(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.", metavar="PHOTO", readable=False)],
    json: options.Json = False,
    aloud: Annotated[bool, Option("--speak", help="Say each result through espeak-ng.")] = False,
    currency: Annotated[
        list[str] | None, Option(help="Name only this currency; may be repeated.", metavar="CODE")
    ] = None,
    save: Annotated[
        Path | None,
        Option("-o", "--save", help="Keep the marked-up pictures: a folder, or one .jpg file.", metavar="PATH"),
    ] = None,
    model: Detector = DETECTORS[0],
    second_look: SecondLook = SECOND_LOOK,
) -> None:
    """Find and add up loose bills and coins in photos. It does not authenticate them."""
    if aloud:
        require_voice()
    found = list(find_notes(photos))
    places = _places_to_save(save, [path for path in found if isinstance(path, Path)]) if save else {}
    codes = [code.strip().upper() for given in currency or () for code in given.split(",")]
    reader, failed = open_reader(model, second_look, codes), False
    for path in found:
        try:
            if isinstance(path, InputError):
                raise path
            picture, scale = read_photo(path)
            reading = reader.read(picture)
            if json:
                json_line(source=str(path), **as_json(reading, scale))
            else:
                _print(path, reading)
            if save:
                write_whole(places[path], marked_jpeg(picture, reading))
            words = sentence(reading)
        except InputError as error:
            complain(error)
            failed, words = True, "I could not read that photo."
        try:
            if aloud:
                speak(words)
        except InputError as error:
            complain(error)
            failed, aloud = True, False
    if failed:
        raise Exit(2)


def _places_to_save(save: Path, photos: list[Path]) -> dict[Path, Path]:
    if save.suffix and not save.is_dir():
        if save.suffix.lower() not in (".jpg", ".jpeg") or len(photos) > 1:
            raise InputError(f"{save}: name a folder, or for a single photo a .jpg file")
        check_writable(save)
        if any(save.resolve() == photo.resolve() for photo in photos):
            raise InputError(f"{save}: that would replace the photo itself")
        return dict.fromkeys(photos, save)
    save.mkdir(parents=True, exist_ok=True)
    places: dict[Path, Path] = {}
    taken = {photo.resolve() for photo in photos}
    for photo in photos:
        names = (save / f"{photo.stem}{f'-{n}' * (n > 1)}.marked.jpg" for n in range(1, 2 * len(photos) + 2))
        places[photo] = next(name for name in names if name.resolve() not in taken)
        taken.add(places[photo].resolve())
    return places


def _print(path: Path, reading: Reading) -> None:
    say(path, "bold")
    for number, item in enumerate(reading.items, 1):
        piece = item.piece
        say(f"{number:>4}  {amount_text(piece.value):>6} {piece.currency} {piece.kind}  score {item.score:.2f}")
    for number, each in enumerate(reading.unread, len(reading.items) + 1):
        say(f"{number:>4}  {'?':>10} {each.piece.kind}  not read", "yellow")
    if reading.items:
        say(f"  Total: {totals_text(reading.totals)}{'' if reading.certain else ' (unsure)'}", "bold")
    say(f"  {sentence(reading)}", None if reading.certain else "yellow")
