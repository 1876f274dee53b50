"""A simulated log-polar sensor. It stands between a picture and the agent, which gets receptive-field values only."""

from ..core.pyramid import Pyramid, base_step_for
from ..drivers.pictures import PictureLike, as_picture, opaque
from ..drivers.retina.foveation import Look, foveate
from ..drivers.retina.geometry import RETINA


class LogPolarSensor:
    """The thesis's reference retina, 256 pixels across, facing one picture."""

    def __init__(self, picture: PictureLike) -> None:
        picture = opaque(as_picture(picture))
        self._pyramid = Pyramid(picture, min(base_step_for(picture), 2))

    def __call__(self, gaze_px: tuple[float, float]) -> Look:
        return foveate(RETINA, self._pyramid, gaze_px)
