"""Installs counterd in fresh environments without PyTorch, from a wheel and from a git URL, and uses it there."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import typer

from counterd.cli.example import PURPOSES
from counterd.cli.output import json_line

ROOT = Path(__file__).parent.parent


def run(*command: object, cwd: Path) -> str:
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_wheel(source: object, folder: Path) -> Path:
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, source, cwd=folder)
    return next(folder.glob("counterd-*.whl"))


def install_and_use(source: object, folder: Path, note: Path, photo: Path) -> dict[str, Any]:
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "--quiet", source, cwd=folder)

    def last_line(*arguments: object) -> dict[str, Any]:
        return json.loads(run("venv/bin/counterd", *arguments, "--json", cwd=folder).splitlines()[-1])

    examples = {name: run("venv/bin/counterd", "example", name, cwd=folder) for name in PURPOSES}
    return {
        "torch": "torch" in run("venv/bin/pip", "freeze", cwd=folder),
        "demo": last_line("demo", "--notes", 30, "--state", "state", "--port", 0),
        "verify": last_line("audit", "verify", "--state", "state"),
        "count": last_line("count", note, "--pack", "USD", "--serials"),
        "tray": last_line("tray", photo)["sentence"],
        "examples_equal": all(text == next(ROOT.glob(f"*/{name}")).read_text() for name, text in examples.items()),
    }


def main(data: Path = ROOT.parent / "shared" / "data") -> None:
    """Both come from the last commit."""
    note, photo = (min(data.absolute().glob(pattern)) for pattern in ("notes/USD/**/*.jpg", "photos/images/*.jpg"))
    url = f"git+{ROOT.as_uri()}"
    for way in ("wheel", "git"):
        with tempfile.TemporaryDirectory() as name:
            source = build_wheel(url, Path(name)) if way == "wheel" else url
            json_line(installed_from=way, **install_and_use(source, Path(name), note, photo))


if __name__ == "__main__":
    typer.run(main)
