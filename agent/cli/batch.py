"""`find` over many pictures: the work on one, and sharing it out so that the results still come in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...calibration.files import Optics, read_camera
from ...core.errors import FovealError
from ...core.geometry import size_wh
from ...drivers.pictures import encode_picture
from ...drivers.sources import Shot
from ..attention.scanning import scan
from ..memory.knowledge import Knowledge
from ..narrowing import Narrowing, blanked
from ..recognition.reports import Vantage
from ..records import Recognition
from .drawing import outlined


@dataclass(frozen=True, slots=True)
class Finding:
    path: Path
    time_s: float | None
    size_wh: tuple[int, int]
    objects: list[Recognition]
    drawing: bytes | None  # a JPEG


type Findings = Generator[Finding | FovealError]


def optics_and_narrowing(
    config: Path | None, lens_file: Path | None, fov_deg: float | None, narrow: dict[str, Any]
) -> tuple[Optics, Narrowing]:
    """Pictures may come from any camera, so a calibration counts only if it is asked for."""
    optics, narrowing = Optics(), Narrowing.of(**narrow)
    if config:  # these bring the simulator, the heads and ZeroMQ along
        from .devices import calibration_of
        from .settings import load_settings

        settings = load_settings(config).overridden(**narrow)
        narrowing = settings.search.narrowing()
        optics = optics if lens_file or fov_deg else calibration_of(settings).optics
    if lens_file:
        optics = Optics(read_camera(lens_file))
    elif fov_deg:
        optics = Optics(None, fov_deg, is_stated=True)
    return optics, narrowing


class Finder:
    def __init__(
        self, knowledge: Knowledge, looks: int | None, optics: Optics, narrowing: Narrowing, *, draws: bool
    ) -> None:
        """With `looks`, it sees each picture through the log-polar sensor."""
        self.knowledge, self._looks, self._draws = knowledge, looks, draws
        self._optics, self._narrowing = optics, narrowing

    def __call__(self, shot: Shot) -> Finding | FovealError:
        try:
            seen = shot.reduced()
            is_whole = size_wh(seen.picture) == seen.given_wh
            canvas = (seen.picture if is_whole else shot.whole()) if self._draws else None
            if self._looks:
                from ...sim.sensor import LogPolarSensor

                sensor, size = LogPolarSensor(seen.picture), size_wh(seen.picture)
                seen = replace(seen, picture=scan(sensor, size, self._looks, self.knowledge.recogniser))
            vantage = Vantage(self._optics.lens_for(seen.given_wh)) if self._optics.is_known else None
            found = self.knowledge.find(seen, None if self._looks else shot.whole, self._narrowing, vantage)
            canvas = None if canvas is None else blanked(canvas, self._narrowing.seen(size_wh(canvas)))
            drawing = None if canvas is None else encode_picture(outlined(canvas, found), ".jpg")
        except FovealError as error:
            return error if str(error).startswith(str(shot.path)) else FovealError(f"{shot.path}: {error}")
        return Finding(shot.path, shot.time_s, seen.given_wh, found, drawing)


def in_order[Task, Result](
    submit: Callable[[Task], Future[Result]],
    tasks: Iterable[Task],
    most_pending: Callable[[], int],
    result_of: Callable[[Future[Result]], Result] = Future.result,
) -> Iterator[Result]:
    """Unlike an executor's `map`, it reads only a little ahead."""
    pending: deque[Future[Result]] = deque()
    for task in tasks:
        pending.append(submit(task))
        while pending and (pending[0].done() or len(pending) >= most_pending()):
            yield result_of(pending.popleft())
    while pending:
        yield result_of(pending.popleft())
