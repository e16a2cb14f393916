import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import typer.main
from typer.testing import CliRunner

from benchmarks.shipping import build_wheel
from counterd.cli.example import PURPOSES
from counterd.cli.main import COMMANDS, build_app
from tests.support.helpers import ROOT, counterd, json_lines

pytestmark = pytest.mark.offline

SOURCES = {"counterd": ROOT, "counterd_drivers": ROOT / "drivers", "counterd_models": ROOT / "models"}
MODELS = [path for source in ("counterd/packs", "models") for path in (ROOT / source).rglob("*")]
MODELS = [path for path in MODELS if path.suffix in (".pack", ".onnx", ".npz")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", True, shutil.ignore_patterns(".*", "build", "*.egg-info", "tests"))
    with zipfile.ZipFile(build_wheel(folder / "source", folder)) as wheel:
        wheel.extractall(folder / "site")
    for name in ("torch", "onnx"):
        (folder / "site" / f"{name}.py").write_text("raise ImportError")
    return folder / "site"


def test_the_wheel_holds_every_file_and_the_licences(installed):
    wanted = {
        path.relative_to(parent)
        for name, parent in SOURCES.items()
        for path in (parent / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert len(wanted) > 200
    assert not {path for path in wanted if not (installed / path).exists()}
    assert {"LICENSE", "USD.md"} <= {path.name for path in installed.glob("*.dist-info/licenses/**/*")}


def test_the_wheel_works_without_pytorch_and_keeps_no_identifier(installed, tmp_path):
    (home := tmp_path / "home").mkdir()
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(installed), "HOME": str(home), "PATH": os.defpath}}
    where = subprocess.check_output([sys.executable, "-c", "import counterd; print(counterd.__file__)"], **options)
    assert where.decode().startswith(str(installed))
    total = json_lines(counterd("demo", "--notes", 10, "--state", "state", "--port", 0, "--json", **options).stdout)[-1]
    assert total["counted"] + total["rejected"] > 5
    counterd("audit", "verify", "--state", "state", **options)
    assert counterd("example", "counterd.service", **options).stdout == (ROOT / "systemd/counterd.service").read_text()
    assert not list(home.iterdir())  # where ONNX Runtime's telemetry would


def test_every_example_is_offered():
    assert set(PURPOSES) == {path.name for folder in ("config", "systemd") for path in (ROOT / folder).iterdir()}
    assert "machine.yaml" in counterd("example", "../../pyproject.toml", status=2).stderr


def commands(command, path=()):
    yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*path, name))


def test_help_explains_every_command_and_option():
    app = build_app(COMMANDS)
    for path, command in commands(typer.main.get_command(app)):
        text = CliRunner().invoke(app, [*path, "--help"], terminal_width=78).output
        assert all([command.help, *(each.help for each in command.params)]), path
        assert not re.search(r"\w\.\.\.\n|range>|\d{11}", text.partition("\n\n")[2]), text


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_each_shipped_model_has_a_card(model):
    (card,) = (ROOT / "docs" / "models").glob(f"*{model.stem}.md")
    assert re.findall("^## (.*)", card.read_text(), re.M) == ["Data", "Scores", "What it cannot do"]


def test_every_link_in_the_manual_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings], (page, anchor)
