"""The commands that work on files: teach, learn and find."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...drivers.errors import FovealError
from .common import PATH, Skipped, explain_compiling, memory_option, note, open_agent, sensor_option
from .wording import describe_object, describe_recognition

if TYPE_CHECKING:
    from ...drivers.sources import Frame

_sources = click.argument("sources", nargs=-1, required=True, type=PATH)


def _box(_context: click.Context, _parameter: click.Parameter, text: str | None) -> tuple[int, int, int, int] | None:
    if text is None:
        return None
    try:
        x, y, width, height = (round(float(number)) for number in text.split(","))
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not four numbers such as 120,80,200,150") from None
    return x, y, width, height


def _frames(sources: tuple[Path, ...], skipped: Skipped) -> Iterator["Frame"]:
    from tqdm import tqdm

    from ...drivers.sources import is_video, list_files, read_frames

    files = list_files(sources, skipped)
    total = None if any(map(is_video, files)) else len(files)
    yield from tqdm(read_frames(files, skipped), total=total, unit="frame", delay=1, disable=None, leave=False)


@click.command()
@_sources
@click.option("--label", help="The object's name. Default: each file's stem.")
@click.option("--box", callback=_box, metavar="X,Y,W,H", help="The part of the picture that shows the object.")
@memory_option
def teach(
    sources: tuple[Path, ...], label: str | None, box: tuple[int, int, int, int] | None, memory: Path | None
) -> None:
    """Teach objects from pictures, or folders of them.

    Transparency is the mask. A label taught again gains a view.
    """
    from ...drivers.pictures import load_picture
    from ...drivers.sources import list_files
    from ..learning.teaching import prepare_lesson

    explain_compiling()
    skipped, agent = Skipped(), None
    with ExitStack() as stack:
        for path in list_files(sources, skipped):
            try:
                lesson = prepare_lesson(path.stem if label is None else label, load_picture(path), box)
            except FovealError as error:
                skipped(error)
                continue
            agent = agent or stack.enter_context(open_agent(memory))  # only now, so that bad input creates nothing
            click.echo(describe_object(agent.take_lesson(lesson)))
    skipped.exit_if_any()


@click.command()
@_sources
@memory_option
def learn(sources: tuple[Path, ...], memory: Path | None) -> None:
    """Learn objects, with no labels, from pictures, folders or videos.

    A thing is learned once it has been seen in three separate places.
    """
    explain_compiling()
    skipped = Skipped()
    frames = _frames(sources, skipped)
    if first := next(frames, None):
        with open_agent(memory) as agent:
            before = {known.id for known in agent.objects()}
            for frame in chain([first], frames):
                agent.learn(frame.picture, in_stream=frame.time_s is not None)
            agent.flush()
            learned = [known for known in agent.objects() if known.id not in before]
        for known in learned:
            click.echo(describe_object(known))
        if not learned:
            note("No new objects: nothing unknown was seen in three separate places.")
    skipped.exit_if_any()


@click.command()
@_sources
@click.option("--json", "as_json", is_flag=True, help="Print one frame record per line.")
@click.option("--draw", type=PATH, metavar="DIR", help="Save each picture there, with its objects outlined.")
@sensor_option
@click.option(
    "--looks", type=click.IntRange(1), metavar="N", help="How many the sensor takes of each picture. Default: 30."
)
@memory_option
def find(
    sources: tuple[Path, ...], as_json: bool, draw: Path | None, sensor: str, looks: int | None, memory: Path | None
) -> None:
    """Recognise known objects in pictures, folders or videos. Never changes the memory."""
    from ...drivers.planar import size_wh
    from ...sim.sensor import LogPolarSensor
    from ..records import FrameRecord, to_json
    from .drawing import Drawings

    if looks and sensor != "logpolar":
        raise click.UsageError("--looks needs --sensor logpolar.")
    explain_compiling()
    skipped = Skipped()
    drawings = Drawings(draw, sources) if draw else None
    with open_agent(memory, read_only=True) as agent:
        for number, frame in enumerate(_frames(sources, skipped)):
            if sensor == "logpolar":
                found = agent.explore(LogPolarSensor(frame.picture), size_wh(frame.picture), looks or 30)
            else:
                found = agent.find(frame.picture)
            record = FrameRecord(
                source=frame.source,
                frame=number,
                time=frame.time_s,
                size=size_wh(frame.picture),
                head=None,
                objects=found,
            )
            if as_json:
                click.echo(to_json(record))
            else:
                where = click.format_filename(frame.source or "") + (
                    "" if frame.time_s is None else f" at {frame.time_s:.2f} s"
                )
                click.echo(
                    "\n".join(f"{where}: {line}" for line in [*map(describe_recognition, found)] or ["nothing found"])
                )
            if drawings:
                drawings.save(frame, record)
    skipped.exit_if_any()
