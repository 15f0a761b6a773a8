"""MkDocs hooks: fill the reference from the code, and put the published results into the site."""

import re
import subprocess
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from typer.main import get_command

import nsdt
from nsdt.cli.app import app

PUBLISHED = Path(__file__).parents[1] / "results/published"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for folder in sorted(report.parent for report in PUBLISHED.rglob("REPORT.md")):
        for path in [folder / "REPORT.md", *sorted((folder / "tables").iterdir())]:
            uri = f"published/{path.relative_to(PUBLISHED).as_posix()}"
            files.append(File.generated(config, uri, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    # Pages link to the results as they lie in the repository, so that the links work there too.
    markdown = markdown.replace("](../../results/published/", "](../published/")
    fill = {"help": command_help, "estimators": estimators}
    return re.sub(r"<!-- (help|estimators) -->", lambda match: fill[match[1]](), markdown)


def command_help() -> str:
    """Return a section with the --help of each command."""
    group = get_command(app)
    texts = {}
    for name, command in group.commands.items():
        command.rich_markup_mode = None  # plain text, without colours or boxes
        context = command.context_class(command, info_name=f"nsdt {name}", terminal_width=76)
        texts[f"nsdt {name}"] = command.get_help(context)
    experiment = [sys.executable, "-c", "from nsdt.experiments.app import main; main()", "--help"]
    texts["nsdt-experiment"] = subprocess.check_output(experiment, encoding="utf-8")
    return "\n".join(f"## {name}\n\n```text\n{text.strip()}\n```\n" for name, text in texts.items())


def estimators() -> str:
    """Return the directives from which mkdocstrings renders each estimator's docstrings."""
    names = [name for name in nsdt.__all__ if name.endswith(("Classifier", "Regressor"))]
    return "\n\n".join(f"::: nsdt.{name}" for name in names)
