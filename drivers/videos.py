"""Video files: every frame that can be decoded, and then the damage, if there was any.

PyAV is imported on first use, since most commands never meet a video.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

_USUAL_RATE = 25
_UNREADABLE = "not a video that can be decoded, or one that is damaged or cut short"
_QUIET = logging.NullHandler()


def stated_frames(path: Path) -> int:
    with _opened(path) as (container, stream):
        return stream.frames or round((container.duration or 0) / 1e6 * (stream.average_rate or 0))


def read_video(path: Path) -> Iterator[tuple[Array, float]]:
    """Upright BGR pictures, with their seconds from the start. Raises at the end if some were lost or spoilt."""
    with _opened(path) as (container, stream):
        period_s = float(1 / (stream.guessed_rate or _USUAL_RATE))
        start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        frames, time_s, damaged_s = 0, -period_s, None
        for frame in _decoded(container, stream):
            if damaged_s is None and (frame is None or frame.is_corrupt):
                damaged_s = time_s + period_s
            if frame is not None:
                # A raw stream, as a Raspberry Pi records it, has a rate but no times.
                frames, time_s = frames + 1, time_s + period_s if frame.time is None else frame.time - start_s
                upright = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
                yield np.ascontiguousarray(upright), time_s
    if not frames:
        raise FovealError(f"{path}: {_UNREADABLE}")
    if damaged_s is not None:
        raise FovealError(
            f"{path}: damaged or cut short, as first shows at {damaged_s:.2f} s; {frames} frames were read"
        )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    import av

    av.logging.set_level(av.logging.ERROR)  # for `_packets`
    logging.getLogger("libav").addHandler(_QUIET)
    av.logging.set_skip_repeated(False)
    try:
        # Through a file object, FFmpeg cannot take the name for a URL.
        with path.open("rb") as file, av.open(file, "r") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            stream.codec_context.flags |= av.codec.context.Flags.output_corrupt
            yield container, stream
    except av.FFmpegError, IndexError:
        raise FovealError(f"{path}: {_UNREADABLE}") from None
    except OSError as error:
        raise FovealError(f"{path}: {error.strerror}") from None


def _decoded(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame | None]:
    """With None wherever something is lost."""
    import av

    for packet in _packets(container, stream):
        if packet is None or packet.is_corrupt:
            yield None
        try:
            yield from stream.decode(packet) if packet is not None else ()
        except av.FFmpegError:
            yield None


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[Packet[VideoStream] | None]:
    """With None wherever something is lost. The last is empty, and drains the decoder."""
    import av

    packets, stamps, has_failed = container.demux(stream), [-1], False
    while True:
        # A demuxer that skips rubbish, or meets the end too early, says so only in the log.
        with av.logging.Capture() as log:
            try:
                packet = next(packets, None)
            except av.FFmpegError:
                packet, packets = None, container.demux(stream)
        if packet is None or any(name == container.format.name for _, name, _ in log):
            yield None
        if packet is None and not has_failed:
            has_failed = True  # it may pick up again beyond the damage
        elif packet is None or (not packet.size and packet.dts is None):
            break
        else:
            stamps, has_failed = [stamps[-1], packet.dts or 0], False
            yield packet
    # These two go unlogged: a cut between two frames of an MP4, and whole frames lost from an AVI.
    if len(index := stream.index_entries) and index[len(index) - 1].pos >= (container.size or math.inf):
        yield None
    if container.format.name == "avi" and 2 * stamps[-1] - stamps[0] < stream.frames:
        yield None
    last: Any = av.Packet()
    last.stream, last.time_base = stream, stream.time_base
    yield last
