"""The commands that manage the memory."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from ...drivers.errors import FovealError
from .memories import default_memory, open_agent
from .options import PATH, memory_option
from .terminal import progress, report
from .wording import counted, describe_object

if TYPE_CHECKING:
    from ..api import Agent
    from ..records import KnownObject

_some_objects = click.argument("chosen", metavar="[OBJECT]...", nargs=-1)


def _resolve(agent: "Agent", text: str) -> "KnownObject":
    """A label may be a number too, so one that could mean two objects is refused."""
    if not (text.isascii() and text.removeprefix("#").isdigit()):
        return agent.resolve(text)
    labelled = next((known for known in agent.objects() if known.label == text), None)
    try:
        numbered = agent.resolve(int(text.removeprefix("#")))
    except FovealError:
        if labelled is None:
            raise
        return labelled
    if labelled and labelled != numbered and not text.startswith("#"):
        raise FovealError(
            f"{text} is both an id and the label of object {labelled.id}; write '#{text}' or '#{labelled.id}'"
        )
    return numbered


def _resolve_all(agent: "Agent", chosen: tuple[str, ...]) -> list["KnownObject"]:
    """With none chosen, all."""
    return list(dict.fromkeys(_resolve(agent, text) for text in chosen)) or agent.objects()


@click.group()
def objects() -> None:
    """Look into the memory, and change it. An OBJECT is an id or a label."""


@objects.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per object.")
@memory_option
def list_objects(as_json: bool, memory: Path | None) -> None:
    """List the taught and learned objects."""
    from ..records import to_json

    if memory or default_memory().exists():
        with open_agent(memory, read_only=True) as agent:
            for known in agent.objects():
                click.echo(to_json(known) if as_json else describe_object(known))


@objects.command()
@click.argument("which", metavar="OBJECT")
@click.argument("label")
@memory_option
def rename(which: str, label: str, memory: Path | None) -> None:
    """Name an object. The learner never forgets or remakes one that is named."""
    with open_agent(memory, must_exist=True) as agent:
        click.echo(describe_object(agent.rename(_resolve(agent, which).id, label)))


@objects.command()
@click.argument("which", metavar="OBJECT")
@click.argument("into")
@memory_option
def merge(which: str, into: str, memory: Path | None) -> None:
    """Make two objects one, with the views of both and the id and label of INTO."""
    with open_agent(memory, must_exist=True) as agent:
        click.echo(describe_object(agent.merge(_resolve(agent, which).id, _resolve(agent, into).id)))


@objects.command()
@click.argument("chosen", metavar="OBJECT...", nargs=-1, required=True)
@memory_option
def forget(chosen: tuple[str, ...], memory: Path | None) -> None:
    """Remove objects and their pictures for good."""
    with open_agent(memory, must_exist=True) as agent:
        for known in progress(_resolve_all(agent, chosen), "object"):
            report(f"Forgot {agent.forget(known.id).label}")


@objects.command()
@click.argument("file", type=PATH)
@_some_objects
@memory_option
def export(file: Path, chosen: tuple[str, ...], memory: Path | None) -> None:
    """Write objects, by default all, to a new FILE, which is itself a memory."""
    if file.exists():
        raise FovealError(f"{file}: already exists; pick a new name")
    if not file.parent.is_dir():
        raise FovealError(f"{file.parent}: no such folder")
    with open_agent(memory, read_only=True) as agent, TemporaryDirectory(dir=file.parent) as folder:
        wanted, draft = _resolve_all(agent, chosen), Path(folder, file.name)
        with open_agent(draft) as copy:
            for known in progress(wanted, "object"):
                copy.copy_from(agent, known.id)
        draft.rename(file)
    click.echo(f"Wrote {counted(len(wanted), 'object')} to {click.format_filename(file)}")


@objects.command("import")
@click.argument("file", type=PATH)
@_some_objects
@memory_option
def import_objects(file: Path, chosen: tuple[str, ...], memory: Path | None) -> None:
    """Copy objects, by default all, from an export or another memory. A label that is known gains their views."""
    with open_agent(file, read_only=True) as other:
        wanted = _resolve_all(other, chosen)
        with open_agent(memory) as agent:
            for known in progress(wanted, "object"):
                report(describe_object(agent.copy_from(other, known.id)))


@objects.command()
@click.argument("file", type=PATH)
@_some_objects
@memory_option
def sheet(file: Path, chosen: tuple[str, ...], memory: Path | None) -> None:
    """Draw objects, by default all, with their parts and the links between them, in a .png or .jpg FILE."""
    from ...drivers.pictures import save_picture
    from .sheet import draw_sheet

    if file.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise click.BadParameter(f"{click.format_filename(file)} does not end in .png or .jpg", param_hint="FILE")
    with open_agent(memory, read_only=True) as agent:
        if not (wanted := _resolve_all(agent, chosen)):
            raise FovealError("The memory holds no objects to draw")
        drawn = ((known, agent.pictures_of(known.id)) for known in progress(wanted, "object"))
        save_picture(file, draw_sheet(drawn, sum(known.views for known in wanted)))
    click.echo(f"Drew {counted(len(wanted), 'object')} in {click.format_filename(file)}")
