"""What `teach` does with a video, and says of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.arrays import Array
from ...core.errors import FovealError
from ...drivers.videos import read_video, stated_frames
from ..learning.video_teaching import MAX_VIDEO_VIEWS, FollowedVideo, follow_video
from ..records import TaughtVideo
from .terminal import Skipped, note, progress, report
from .wording import describe_object


def follow_file(
    path: Path, label: str, box_xywh: Sequence[float] | None, skipped: Skipped, *, whole: bool
) -> FollowedVideo:
    """Of a video that is damaged further on, what can be read is used."""
    if box_xywh is None:
        raise FovealError("to teach from a video, give --box X,Y,W,H round the thing in its first frame")

    def pictures() -> Iterator[Array]:
        has_begun = False
        try:
            for picture, _ in progress(read_video(path), "frame", stated_frames(path) or None):
                has_begun = True
                yield picture
        except FovealError as error:
            if not has_begun:
                raise
            skipped(error)

    return follow_video(label, pictures(), box_xywh, str(path.absolute()), whole=whole)


def tell_how_it_went(taught: TaughtVideo) -> None:
    seen = taught.frames - sum(last + 1 - first for first, last in taught.lost)
    report(f"{describe_object(taught.object)}  Followed in {seen} of {taught.frames} frames")
    for first, last in taught.lost:
        if last == taught.frames - 1:
            note(f"Lost it at frame {first}, and did not find it again; the rest of the video taught nothing.")
        else:
            note(f"Lost it at frame {first}, and found it again at frame {last + 1}.")
    if taught.full_at is not None:
        note(
            f"A video gives at most {MAX_VIDEO_VIEWS} views, so new sides from frame {taught.full_at} on were not kept."
        )
