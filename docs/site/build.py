"""Builds the site into BUILD_FOLDER/site: the manual by MkDocs, with references by Doxygen and pdoc."""

import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import driftlane
from driftlane import _core

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def settings_page(tool: Path) -> str:
    text = subprocess.run([tool, "settings"], capture_output=True, text=True, check=True).stdout
    lines = ["# Settings", "", "Set one with `--set SECTION.NAME=VALUE`, or as a stage's keyword in Python."]
    for section, body in re.findall(r"^\[(\w+)\]\n(.*?)(?=^\[|\Z)", text, re.M | re.S):
        lines += ["", f"## {section}", "", "| name | default | meaning |", "|---|---|---|"]
        for meaning, name, value in re.findall(r"^# (.*)\n(?:# )?(\w+) = (.*)$", body, re.M):
            lines.append(f"| `{name}` | `{value}` | {meaning.replace('|', '&#124;')} |")
    return "\n".join(lines)


def columns_page() -> str:
    lines = ["# Columns", "", "As the stages declare them. [Files](docs/files.md) says what they mean."]
    for table, columns in _core.io.catalogue().items():
        lines += ["", f"## {table}", "", "| column | type in memory | may be missing | rows of |", "|---|---|---|---|"]
        for name, kind, is_optional, target in columns:
            lines.append(f"| `{name}` | {kind} | {'yes' if is_optional else ''} | {target} |")
    return "\n".join(lines)


def write_python_reference(folder: Path) -> None:
    for module in (driftlane, driftlane.tpc, driftlane.pixel, driftlane.sim):  # They import their names from others.
        vars(module)["__all__"] = [name for name in vars(module) if not name.startswith("_") and name != "io"]
    pdoc = import_module("pdoc")
    pdoc.render.configure(docformat="google", show_source=False)
    pdoc.pdoc("driftlane", output_directory=folder)


def gather(pages: Path) -> None:
    """The pages keep their places in the repository, and so their links."""
    shutil.copytree(ROOT / "docs", pages / "docs", ignore=shutil.ignore_patterns("site"))
    shutil.copytree(ROOT / "examples", pages / "examples")
    for source in (ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", ROOT / "LICENSE", HERE / "site.css"):
        shutil.copy(source, pages)
    shutil.copy(ROOT / "README.md", pages / "index.md")


def main(build: Path) -> None:
    staging = build / "site-source"
    pages = staging / "pages"
    shutil.rmtree(staging, ignore_errors=True)
    gather(pages)
    (pages / "settings.md").write_text(settings_page(build / "release/bin/driftlane"))
    (pages / "columns.md").write_text(columns_page())
    options = (HERE / "Doxyfile").read_text() + f'HTML_OUTPUT = "{pages / "cpp"}"\n'
    subprocess.run(["doxygen", "-"], input=options, text=True, cwd=ROOT, check=True)
    write_python_reference(pages / "python")
    shutil.copy(HERE / "mkdocs.yml", staging)
    subprocess.run(["mkdocs", "build", "--strict", "--site-dir", build / "site"], cwd=staging, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
