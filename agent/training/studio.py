"""Makes up training pictures: drawn things and the photos bundled with scikit-image, under changing conditions."""

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

from ...core.arrays import Array
from ...core.geometry import box_corners, paste, similarity, size_wh, warped
from ...drivers.pictures import decode_picture, encode_picture
from ...sim import artwork
from ...sim.things import KINDS, draw_thing, inflated

_PHOTOS = (
    "astronaut",
    "chelsea",
    "coffee",
    "rocket",
    "immunohistochemistry",
    "camera",
    "brick",
    "gravel",
    "grass",
    "page",
)
_MONOCHROME_SHARE = 0.1


class Studio:
    """A stock of things and a way to photograph them."""

    def __init__(self, rng: Generator, stock: int) -> None:
        self.rng = rng
        photos = [getattr(skimage.data, name)() for name in _PHOTOS] + [skimage.data.stereo_motorcycle()[0]] * 3
        self._photos = [cv2.cvtColor(p, cv2.COLOR_GRAY2BGR if p.ndim == 2 else cv2.COLOR_RGB2BGR) for p in photos]
        self.things = [self.new_thing() for _ in range(stock)]

    def new_thing(self) -> Array:
        rng = self.rng
        if rng.random() < 0.12:
            return self._cover()
        thing = draw_thing(rng, str(rng.choice([*KINDS, "toy", "fruit", "carton"])), printed=rng.random() < 0.6)
        if rng.random() < 0.3:  # real surfaces are never as clean as drawn ones
            thing[..., :3] = cv2.addWeighted(thing[..., :3], 0.75, self._photo(size_wh(thing)), 0.25, 0)
        return thing

    def relative_of(self, thing: Array) -> Array:
        """The same shape and brand, but with a band of other print and colour, like another flavour."""
        rng, (width, height) = self.rng, size_wh(thing)
        tall = int(height * rng.uniform(0.45, 0.7))
        top = int(rng.integers(height - tall))
        relative = thing.copy()
        relative[top : top + tall, :, :3] = artwork.packaging(rng, width, tall, artwork.any_colour(rng))
        return relative

    def any_thing(self) -> Array:
        return self.things[self.rng.integers(len(self.things))]

    def backdrop(self, size: tuple[int, int]) -> Array:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.4:
            canvas = self._photo(size)
        else:  # walls, doors and furniture: large plain faces with straight edges
            canvas = artwork.grained(rng, *size, artwork.any_colour(rng), rng.uniform(0, 0.04), int(rng.integers(1, 9)))
            lean = rng.normal(0, 15)
            for _ in range(rng.integers(0, 30)):
                box = (tuple(rng.random(2) * size), tuple(np.exp(rng.uniform(1, 5.7, 2))), lean + rng.normal(0, 8))
                artwork.fill(
                    canvas, cv2.boxPoints(box), artwork.hsv(rng.normal(0.1, 0.2), rng.random() ** 3, rng.random())
                )
        for _ in range(rng.poisson(size[0] * size[1] / 60_000)):
            thing = self.any_thing()
            paste(canvas, thing, self.placement(thing, rng.random(2) * size, np.exp(rng.uniform(3.3, 5.3))))
        return canvas

    def placement(self, thing: Array, centre_xy: Array, long_side_px: float, tilt: float = 0.0) -> Array:
        """`scene_from_thing` at any rotation. `tilt` is how far each corner strays, as a share of the thing's size."""
        size = np.array(size_wh(thing))
        corners = box_corners(0, 0, *size).astype(np.float32)
        strayed = (corners + self.rng.normal(0, tilt, (4, 2)) * size - (size - 1) / 2).astype(np.float32)
        pose = similarity(scale=long_side_px / size.max(), angle_rad=self.rng.uniform(0, 2 * np.pi), shift=centre_xy)
        placed: Array = pose @ cv2.getPerspectiveTransform(corners, strayed)
        return placed

    def turned(self, thing: Array, spread_rad: float) -> Array:
        """The thing from a little to one side: its middle slides towards its outline, and the light shifts."""
        rng, (width, height) = self.rng, size_wh(thing)
        relief = inflated(thing[..., 3]) * rng.uniform(0.3, 1) + 4 * artwork.clouds(rng, width, height, (4, 4))
        y, x = np.mgrid[:height, :width].astype(np.float32)
        turn_x, turn_y = rng.normal(0, spread_rad, 2) * (1, 0.3)
        seen = cv2.remap(thing, x - turn_x.item() * relief, y - turn_y.item() * relief, cv2.INTER_LINEAR)
        seen[..., :3] = artwork.shaded(
            seen[..., :3].copy(), 1 + rng.uniform(0, 0.14) * artwork.clouds(rng, width, height, (3, 3))
        )
        if rng.random() < 0.2:  # glare on a glossy surface
            veil = rng.uniform(0, 0.35) + rng.uniform(0, 0.25) * artwork.clouds(rng, width, height, (3, 3))
            seen[..., :3] += ((255 - seen[..., :3]) * np.clip(veil, 0, 0.9)[..., None]).astype(np.uint8)
        return seen

    def partly_changed(self, thing: Array) -> Array:
        """Up to nearly half of the thing hidden, or showing something else, as another face or a new label does."""
        rng, (width, height) = self.rng, size_wh(thing)
        y, x = np.mgrid[:height, :width]
        angle = rng.uniform(0, 2 * np.pi)
        along = x / width * np.cos(angle) + y / height * np.sin(angle)
        beyond = along > np.quantile(along[thing[..., 3] > 127], rng.uniform(0.55, 0.9))
        changed = thing.copy()
        if rng.random() < 0.6:
            changed[beyond] = 0
        else:
            changed[beyond, :3] = cv2.resize(self.any_thing(), (width, height))[beyond, :3]
        return changed

    def photographed(self, scene: Array) -> Array:
        """Adds what cameras and lamps add: shading, cast, glare, tone, blur, noise and compression."""
        rng, size = self.rng, size_wh(scene)
        light = np.exp(rng.uniform(0, 0.25) * artwork.clouds(rng, *size, (size[0] // 150 + 1, size[1] // 150 + 1)))
        scene = artwork.shaded(scene, light * np.exp(rng.uniform(-0.8, 0.3)))
        saturation = np.exp(rng.normal(-0.08, 0.25))
        mix = np.diag(np.exp(rng.normal(0, 0.11, 3))) @ (saturation * np.eye(3) + (1 - saturation) / 3)
        scene = cv2.transform(scene, np.column_stack([mix, np.full(3, rng.exponential(7))]))
        scene = cv2.LUT(scene, (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.15))).astype(np.uint8))
        scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 1.5))
        noise = rng.standard_normal(scene.shape, np.float32) * np.float32(rng.uniform(0, 5))
        scene = cv2.add(scene, noise, dtype=cv2.CV_8U)
        if rng.random() < _MONOCHROME_SHARE:
            scene = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
        return decode_picture(encode_picture(scene, ".jpg", int(rng.integers(60, 96))), cv2.IMREAD_COLOR)

    def _photo(self, size: tuple[int, int]) -> Array:
        rng = self.rng
        photo = self._photos[rng.integers(len(self._photos))]
        pose = self.placement(photo, rng.random(2) * size, max(photo.shape) * np.exp(rng.uniform(-0.5, 0.8)))
        crop = warped(photo, pose, size, cv2.BORDER_REFLECT)
        return cv2.transform(crop, np.eye(3)[rng.permutation(3)] * np.exp(rng.normal(0, 0.2, (3, 1))))

    def _cover(self) -> Array:
        """A book or disc cover: a photo with print over it."""
        rng, size = self.rng, (int(self.rng.uniform(200, 300)), 360)
        cover = self._photo(size)
        for _ in range(rng.integers(1, 6)):
            box = (int(rng.integers(60)), int(rng.integers(320)), int(rng.integers(80, 220)), int(rng.integers(14, 70)))
            artwork.write(rng, cover, artwork.word(rng), box, artwork.any_colour(rng))
        return cv2.cvtColor(cover, cv2.COLOR_BGR2BGRA)
