"""The commands for a rig: calibrate camera, calibrate head, and simulate."""

import os
import re
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click

from ...core.errors import FovealError
from .interrupts import as_the_usual_end
from .options import PATH, rig_options, settings_for, unused_memory_option
from .terminal import Skipped, note, progress

_LIVE_VIEWS = 15
_LIVE_PAUSE_S = 1.0  # between views, to move the board in


@click.group()
def calibrate() -> None:
    """Measure a rig. `foveal run` with the same camera and head then uses the result."""


def _board(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d\d?)\s*[x,]\s*(\d\d?)\s*", text.lower())
    if not match or min(map(int, match.groups())) < 3:
        raise click.BadParameter(f"{text!r} is not two counts of 3 or more, such as 9x6")
    return int(match[1]), int(match[2])


@calibrate.command()
@click.argument("sources", nargs=-1, type=PATH)
@click.option("--board", default="9x6", show_default=True, callback=_board, metavar="NxM", help="Its inner corners.")
@click.option("--out", type=PATH, metavar="FILE", help="Write the YAML there instead of storing it for the camera.")
@rig_options
@unused_memory_option
def camera(
    sources: tuple[Path, ...],
    board: tuple[int, int],
    out: Path | None,
    config: Path | None,
    camera: str | None,
    head: str | None,
) -> None:
    """Fit the lens to chessboard pictures, or to live views if there are none; or adopt a ROS or OpenCV YAML file."""
    from ...calibration.chessboard import BoardViews
    from ...calibration.files import is_own_camera, read_camera, write_camera
    from ...drivers.clock import SystemClock
    from ...drivers.files import check_may_write
    from ...drivers.sources import estimate_frames, list_files, read_frames
    from .devices import Room, open_source

    settings, skipped, views = settings_for(config, camera, head), Skipped(), BoardViews(board)
    check_may_write(out := out or settings.camera_file, is_own_camera)
    if len(sources) == 1 and sources[0].suffix.lower() in (".yaml", ".yml"):
        lens, quality = read_camera(sources[0]), ""
    else:
        files = list_files(sources, skipped, skipped.left_out)
        for frame in progress(read_frames(files, skipped), "frame", estimate_frames(files)):
            try:
                views.add(frame.picture)
            except FovealError as error:
                if frame.time_s is None:
                    note(f"Not used: {frame.source}: {error}")
        with ExitStack() as stack:
            live = () if sources else open_source(settings, Room(), SystemClock(), 0, stack, skipped)[0].frames()
            if live:
                note(f"Hold the board still in {_LIVE_VIEWS} places all over the picture, tilted differently in each.")
            due_s = 0.0
            for seen in live:
                with suppress(FovealError):
                    if seen and time.monotonic() > due_s:
                        views.add(seen.picture)
                        note(f"View {len(views)} of {_LIVE_VIEWS}")
                        due_s = time.monotonic() + _LIVE_PAUSE_S
                if len(views) == _LIVE_VIEWS:
                    break
        lens, error_px = views.fit()
        quality = f"; error {error_px:.2f} pixels over {len(views)} views"
    write_camera(out, lens)
    click.echo(f"Focal length {lens.focal_px:.1f} pixels, field of view {lens.field_of_view_deg:.1f} degrees{quality}")
    click.echo(f"Saved in {click.format_filename(out)}")
    skipped.exit_if_any()


@calibrate.command()
@click.option("--upside-down", is_flag=True, help="The camera hangs upside down, which no picture can tell.")
@click.option("--fast", is_flag=True, hidden=True)
@rig_options
@unused_memory_option
def head(upside_down: bool, fast: bool, config: Path | None, camera: str | None, head: str | None) -> None:
    """Measure how the head moves the camera, by small moves in an ordinary, still room. It takes about 45 s."""
    from tqdm import tqdm

    from ...calibration.files import is_own_head, read_camera, write_head
    from ...calibration.head_fit import fit_head
    from ...calibration.head_survey import MOVES, take_survey
    from ...drivers.clock import SimulatedClock, SystemClock
    from ...drivers.files import check_may_write
    from ...drivers.heads.mounting import Mounting
    from .devices import Room, on_file, open_head, open_source

    settings = settings_for(config, camera, head)
    if settings.head.port == "none":
        raise click.UsageError("Name the head with --head PROTOCOL:PORT, or in the settings.")
    check_may_write(out := settings.head_file, is_own_head)
    clock = SimulatedClock() if fast and settings.head.port == "sim" else SystemClock()
    lens = read_camera(file) if (file := on_file(settings.camera_files)) else None
    with ExitStack() as stack:
        source, simulation = open_source(settings, Room(), clock, 0, stack, Skipped())
        device = stack.enter_context(closing(open_head(settings, simulation, clock, Mounting())))
        bar = stack.enter_context(tqdm(total=MOVES, unit="move", disable=None, leave=False))
        survey = take_survey(device, source, clock, bar.update)
    is_upside_down, knows_up = upside_down or settings.camera.upside_down, device.codec_type.knows_up
    found, error_deg = fit_head(
        survey, lens and lens.at_size(survey.size_wh), is_upside_down=is_upside_down, knows_up=knows_up
    )
    write_head(out, found)
    lens, mounting = found.lens, found.mounting
    click.echo(f"View {lens.field_of_view_deg:.1f} degrees across, roll {lens.roll_deg:.1f}, error {error_deg:.2f}")
    for name, gain, play_deg in zip(("Pan", "Tilt"), mounting.gains, mounting.backlash_deg, strict=True):
        order = "second" if mounting.is_swapped == (name == "Pan") else "first"
        click.echo(f"{name}: the head's {order} axis, gain {gain:.3f}, backlash {play_deg:.2f} degrees")
    click.echo(f"Latency {1000 * found.lag_s:.0f} ms, settling {1000 * mounting.settling_s:.0f} ms")
    click.echo(f"Saved in {click.format_filename(out)}")


@click.command()
@click.argument("protocol")
@unused_memory_option
def simulate(protocol: str) -> None:
    """Print a serial port on which a simulated head answers, until Ctrl-C."""
    from ...drivers.clock import SystemClock
    from ...sim.dynamics import Mechanism
    from ...sim.port import EmulatedPort, TerminalPort
    from ...sim.rig import EMULATORS

    if protocol.lower() not in EMULATORS:
        raise click.BadParameter(f"choose from {', '.join(EMULATORS)}", param_hint="PROTOCOL")
    feed = EMULATORS[protocol.lower()](Mechanism(), SystemClock()).feed
    with (
        closing(TerminalPort(feed) if hasattr(os, "openpty") else EmulatedPort(feed)) as port,
        as_the_usual_end() as stop,
    ):
        click.echo(port.url)
        while not stop.is_set():
            time.sleep(0.1)
