"""The commands that manage the memory."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import FovealError
from .memories import default_memory, open_agent, snapshot_of
from .options import METRES, PATH, memory_option
from .terminal import progress, report
from .wording import counted, describe_object, describe_view

if TYPE_CHECKING:
    from ..api import Agent
    from ..records import KnownObject

_some_objects = click.argument("chosen", metavar="[OBJECT]...", nargs=-1)


def resolve_typed(agent: Agent, text: str) -> KnownObject:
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


def _resolve_all(agent: Agent, chosen: tuple[str, ...]) -> list[KnownObject]:
    """With none chosen, all."""
    return list(dict.fromkeys(resolve_typed(agent, text) for text in chosen)) or agent.objects()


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
        click.echo(describe_object(agent.rename(resolve_typed(agent, which).id, label)))


@objects.command(context_settings={"ignore_unknown_options": True})  # so that -5 is a bad width, not a bad flag
@click.argument("which", metavar="OBJECT")
@click.argument("metres")
@click.option("--view", type=int, metavar="ID", help="The view that is so wide. Default: the first.")
@memory_option
def width(which: str, metres: str, view: int | None, memory: Path | None) -> None:
    """Give an object its real width in METRES, from left to right as `objects sheet` draws it; or none."""
    width_m = None if metres.strip().lower() == "none" else METRES.convert(metres, None, None)
    with open_agent(memory, must_exist=True) as agent:
        click.echo(describe_object(agent.set_width(resolve_typed(agent, which).id, width_m, view)))


@objects.command()
@click.argument("which", metavar="OBJECT")
@click.argument("into")
@memory_option
def merge(which: str, into: str, memory: Path | None) -> None:
    """Make two objects one, with the views of both and the id and label of INTO."""
    with open_agent(memory, must_exist=True) as agent:
        click.echo(describe_object(agent.merge(resolve_typed(agent, which).id, resolve_typed(agent, into).id)))


@objects.command()
@click.argument("which", metavar="OBJECT")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per view.")
@memory_option
def views(which: str, as_json: bool, memory: Path | None) -> None:
    """List an object's views, and where each came from."""
    from ..records import to_json

    with open_agent(memory, read_only=True) as agent:
        for view in agent.views(resolve_typed(agent, which).id):
            click.echo(to_json(view) if as_json else describe_view(view))


@objects.command()
@click.argument("which", metavar="OBJECT")
@click.argument("view_ids", metavar="VIEW...", type=int, nargs=-1, required=True)
@click.option("--label", help="The new object's name. Default: object-ID.")
@memory_option
def split(which: str, view_ids: tuple[int, ...], label: str | None, memory: Path | None) -> None:
    """Make some of an object's views an object of their own. `foveal objects views` gives their ids."""
    with open_agent(memory, must_exist=True) as agent:
        rest = resolve_typed(agent, which).id
        for known in (agent.split(rest, *view_ids, label=label), agent.resolve(rest)):
            click.echo(describe_object(known))


@objects.command()
@click.argument("chosen", metavar="OBJECT...", nargs=-1, required=True)
@click.option("--view", "view_ids", type=int, multiple=True, metavar="ID", help="Only that view; may be repeated.")
@memory_option
def forget(chosen: tuple[str, ...], view_ids: tuple[int, ...], memory: Path | None) -> None:
    """Remove objects and their pictures for good."""
    if view_ids and len(chosen) > 1:
        raise click.UsageError("--view goes with one OBJECT.")
    with open_agent(memory, must_exist=True) as agent:
        for known in progress(_resolve_all(agent, chosen), "object"):
            if view_ids:
                report(describe_object(agent.forget_views(known.id, *view_ids)))
            else:
                report(f"Forgot {agent.forget(known.id).label}")


@objects.command()
@click.argument("chosen", metavar="OBJECT...", nargs=-1, required=True)
@memory_option
def reject(chosen: tuple[str, ...], memory: Path | None) -> None:
    """Forget objects, and never learn them again. The memory keeps their pictures, to know them by."""
    with open_agent(memory, must_exist=True) as agent:
        for known in progress(_resolve_all(agent, chosen), "object"):
            report(f"Rejected {agent.reject(known.id).label}")


@objects.command()
@click.argument("file", type=PATH)
@_some_objects
@memory_option
def export(file: Path, chosen: tuple[str, ...], memory: Path | None) -> None:
    """Write objects, by default all, to a new FILE, which is itself a memory."""
    from ..memory.memory import Memory

    if os.path.lexists(file):
        raise FovealError(f"{file}: already exists; pick a new name")
    if not file.parent.is_dir():
        raise FovealError(f"{file.parent}: no such folder")
    with snapshot_of(memory, near=file.parent) as (agent, draft):
        wanted = _resolve_all(agent, chosen)
        if chosen:
            with open_agent(draft := draft.with_name("chosen.db")) as copy:
                for known in progress(wanted, "object"):
                    copy.copy_from(agent, known.id)
        agent.close()
        with closing(Memory(draft)) as whole:  # a user cannot see these, and so would not know that they go along
            whole.become_writer()
            for key in list(whole.unconfirmed):
                whole.forget_unconfirmed(key)
        file.touch(exist_ok=False)  # the name may have been taken meanwhile
        draft.replace(file)
    click.echo(f"Wrote {counted(len(wanted), 'object')} to {click.format_filename(file)}")


@objects.command("import")
@click.argument("file", type=PATH)
@_some_objects
@memory_option
def import_objects(file: Path, chosen: tuple[str, ...], memory: Path | None) -> None:
    """Copy objects, by default all, from an export or another memory. A label that is known gains their views."""
    with snapshot_of(file) as (other, _):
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
    from ...drivers.files import check_may_write, signed, write_whole
    from ...drivers.pictures import encode_picture
    from .sheet import draw_sheet

    if file.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise click.BadParameter(f"{click.format_filename(file)} does not end in .png or .jpg", param_hint="FILE")
    check_may_write(file)
    with snapshot_of(memory) as (agent, _):
        if not (wanted := _resolve_all(agent, chosen)):
            raise FovealError("The memory holds no objects to draw")
        models = agent.learner.knowledge.models
        drawn = ((models[known.id], agent.pictures_of(known.id)) for known in progress(wanted, "object"))
        picture = draw_sheet(drawn, sum(known.views for known in wanted))
    write_whole(file, signed(encode_picture(picture, file.suffix)))
    click.echo(f"Drew {counted(len(wanted), 'object')} in {click.format_filename(file)}")
