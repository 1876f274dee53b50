"""The commands that work on files: teach, learn and find."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import FovealError
from .memories import open_agent
from .options import BOX, METRES, PATH, fov_option, memory_option, narrowing_flags, narrowing_options, sensor_option
from .terminal import Skipped, explain_compiling, note, progress, report
from .wording import describe_object, describe_record

if TYPE_CHECKING:
    from ..api import Agent


_sources = click.argument("sources", nargs=-1, required=True, type=PATH)
_WHOLE_PICTURE = "  The whole picture was taken for the object; if it shows more, give --box"
_WHOLE_BOX = "  The whole box was taken for the object"


def _tell_losses(agent: Agent) -> None:
    for change in agent.learner.take_changes():
        if change.change == "removed":
            note(f"Forgot {change.label} to make room; objects that you name are kept.")


def _with_progress[Item](items: Iterable[Item], files: list[Path]) -> Iterable[Item]:
    from ...drivers.sources import estimate_frames

    return progress(items, "frame", estimate_frames(files) if sys.stderr.isatty() else None)


@click.command()
@_sources
@click.option("--label", help="The object's name. Default: each file's stem, or its inner folder's name.")
@click.option("--box", type=BOX, metavar="X,Y,W,H", help="The part of the picture that shows the object.")
@click.option("--whole", is_flag=True, help="Take all of the picture or box for the object, and cut nothing out.")
@click.option(
    "--width-m", type=METRES, metavar="W", help="The thing's real width, from left to right in its first picture."
)
@memory_option
def teach(
    sources: tuple[Path, ...],
    label: str | None,
    box: list[float] | None,
    whole: bool,
    width_m: float | None,
    memory: Path | None,
) -> None:
    """Teach objects from pictures, videos, folders of pictures, or a folder with a folder for each object.

    Transparency is the mask. A label taught again gains a view. In a video, the --box of the first frame is followed,
    and each new side that the thing shows is kept.
    """
    from ...drivers.pictures import load_picture
    from ...drivers.sources import is_video
    from ..learning.teaching import prepare_view
    from ..memory.memory import Memory
    from .labels import Labels
    from .video_lessons import follow_file, tell_how_it_went

    explain_compiling()
    skipped, agent = Skipped(), None
    labels = Labels(sources, label, skipped)
    with ExitStack() as stack:
        for path in progress(labels.files, "picture"):
            try:
                if is_video(path):
                    followed = follow_file(path, labels.usual(path), box, skipped, whole=whole)
                else:
                    stored = prepare_view(
                        labels.usual(path), load_picture(path), box, str(path.absolute()), whole=whole
                    )
            except FovealError as error:
                skipped(error if str(error).startswith(f"{path}:") else FovealError(f"{path}: {error}"))
                continue
            agent = agent or stack.enter_context(open_agent(memory))  # only now, so that bad input creates nothing
            if is_video(path):
                followed.label = labels.final(path, agent)
                tell_how_it_went(followed.report(agent.learner.change_memory(partial(followed.save, width_m=width_m))))
                continue
            save = partial(Memory.teach, label=labels.final(path, agent), stored=stored, width_m=width_m)
            known = agent.learner.change_memory(save).summary()
            remark = "" if whole or stored.exemplar.outlined else _WHOLE_BOX if box else _WHOLE_PICTURE
            report(describe_object(known) + remark)
    skipped.exit_if_any()


@click.command()
@_sources
@memory_option
def learn(sources: tuple[Path, ...], memory: Path | None) -> None:
    """Learn objects, with no labels, from pictures, folders or videos.

    A thing is learned once it has been moved: carried, put down, taken away, or held up and turned.
    """
    from ...drivers.sources import list_files, read_shots
    from ..learning.gate import SceneGate
    from ..retina.front_end import stream_pyramid

    explain_compiling()
    skipped, agent, gates = Skipped(), None, lru_cache(1)(lambda _path: SceneGate())
    files = list_files(sources, skipped, skipped.left_out)
    with ExitStack() as stack:
        for shot in _with_progress(read_shots(files), files):
            try:
                picture = shot.reduced()
            except FovealError as error:
                skipped(error)
                continue
            if agent is None:  # only now, so that bad input creates nothing
                agent = stack.enter_context(open_agent(memory))
                agent.learner.become_writer()
                before = {known.id for known in agent.objects()}
            footage = (
                None
                if shot.time_s is None
                else gates(shot.path).passes(stream_pyramid(picture.picture), None, shot.time_s)
            )
            if footage or shot.time_s is None:
                agent.learner.offer(picture, str(shot.path.absolute()), footage=footage, wait=True)
            _tell_losses(agent)
        if agent:
            agent.flush()
            _tell_losses(agent)
            learned = [known for known in agent.objects() if known.id not in before]
            for known in learned:
                report(describe_object(known))
            if not learned:
                note("No new objects: nothing unknown was seen to have moved.")
    skipped.exit_if_any()


@click.command()
@_sources
@click.option("--json", "as_json", is_flag=True, help="Print one frame record per line.")
@click.option("--draw", type=PATH, metavar="DIR", help="Save each picture there, with its objects outlined.")
@sensor_option
@click.option(
    "--looks", type=click.IntRange(1), metavar="N", help="How many the sensor takes of each picture. Default: 30."
)
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="Work on so many pictures at once. Default: 1.")
@click.option("--cluster", metavar="ADDRESS", help="Share the work out over the Dask cluster with that scheduler.")
@fov_option
@click.option("--lens", type=PATH, metavar="FILE", help="The camera's calibration, a camera.yaml, in place of --fov.")
@narrowing_options
@click.option(
    "--config", type=PATH, metavar="FILE", help="Settings, for their lens and search. By default it reads none."
)
@memory_option
def find(
    sources: tuple[Path, ...],
    as_json: bool,
    draw: Path | None,
    sensor: str,
    looks: int | None,
    jobs: int | None,
    cluster: str | None,
    fov: float | None,
    lens: Path | None,
    config: Path | None,
    memory: Path | None,
    **narrow: Any,
) -> None:
    """Recognise known objects in pictures, folders or videos. Never changes the memory."""
    if looks and sensor != "logpolar":
        raise click.UsageError("--looks needs --sensor logpolar.")
    if jobs and cluster:
        raise click.UsageError("--jobs is for this computer; a cluster uses all its workers.")
    if fov and lens:
        raise click.UsageError("--fov is for a camera that has no --lens.")

    from ...drivers.sources import list_files, read_shots
    from ..records import FrameRecord, to_json
    from .batch import Finder, optics_and_narrowing
    from .cluster import on_cluster
    from .drawing import Drawings
    from .jobs import on_cores

    explain_compiling()
    skipped = Skipped()
    optics, narrowing = optics_and_narrowing(config, lens, fov, narrowing_flags(narrow))
    with open_agent(memory, read_only=True) as agent:
        for label in narrowing.only:
            agent.resolve(label)
        looks = (looks or 30) if sensor == "logpolar" else None
        finder = Finder(agent.learner.knowledge, looks, optics, narrowing, draws=bool(draw))
    files = list_files(sources, skipped, skipped.left_out)
    shots, numbers, drawings = read_shots(files), count(), Drawings(draw, sources, files) if draw else None
    with closing(on_cluster(finder, shots, cluster) if cluster else on_cores(finder, shots, jobs or 1)) as findings:
        for found in _with_progress(findings, files):
            if isinstance(found, FovealError):
                skipped(found)
                continue
            record = FrameRecord(
                source=str(found.path),
                frame=next(numbers),
                time=found.time_s,
                size=found.size_wh,
                head=None,
                approximate=optics.calibrated is None if optics.is_known else None,
                objects=found.objects,
            )
            report(to_json(record) if as_json else describe_record(record))
            if drawings and found.drawing:
                drawings.save(record, found.drawing)
    skipped.exit_if_any()
