"""Real photographs and altered copies of them, from the sample data that scikit-image installs."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from importlib.metadata import distribution
from itertools import product

from PIL import Image, ImageEnhance

CREDIT = "scikit-image's sample data, whose photographers and licences `skimage.data` lists"
_FILES = (
    "astronaut.png brick.png camera.png cell.png chelsea.png clock_motion.png coffee.png coins.png grass.png "
    "gravel.png hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png page.png retina.jpg rocket.jpg text.png"
)
_TILE = 128


def encoded(image: Image.Image, format: str = "jpeg", quality: int = 90) -> bytes:
    image.save(file := io.BytesIO(), format, quality=quality)
    return file.getvalue()


def _scaled(image: Image.Image, share: float, resampling: int = Image.Resampling.BICUBIC) -> Image.Image:
    return image.resize((round(image.width * share), round(image.height * share)), resampling)


def _cropped(image: Image.Image, share: float) -> Image.Image:
    return image.crop((image.width * share, image.height * share, image.width, image.height))


ALTERATIONS: dict[str, Callable[[Image.Image], bytes]] = {
    "JPEG, quality 90": encoded,
    "JPEG, quality 75": lambda image: encoded(image, quality=75),
    "JPEG, quality 30": lambda image: encoded(image, quality=30),
    "WebP, quality 80": lambda image: encoded(image, "webp", 80),
    "Half the size, JPEG": lambda image: encoded(_scaled(image, 0.5)),
    "Half the size, nearest pixel": lambda image: encoded(_scaled(image, 0.5, Image.Resampling.NEAREST), "png"),
    "A quarter of the size, JPEG": lambda image: encoded(_scaled(image, 0.25)),
    "Stretched to 224×160, JPEG": lambda image: encoded(image.resize((224, 160), Image.Resampling.BILINEAR)),
    "10% brighter": lambda image: encoded(ImageEnhance.Brightness(image).enhance(1.1)),
    "5% cropped": lambda image: encoded(_cropped(image, 0.05)),
    "Mirrored": lambda image: encoded(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
}


def whole() -> list[Image.Image]:
    folder = distribution("scikit-image").locate_file("skimage/data")
    return [Image.open(f"{folder}/{name}").convert("RGB") for name in _FILES.split()]


def tiles() -> Iterator[Image.Image]:
    """They do not overlap. Many are hard to tell apart: dark sky, blank wall, and more of one texture."""
    for image in whole():
        for x, y in product(*(range(0, side - _TILE + 1, _TILE) for side in image.size)):
            yield image.crop((x, y, x + _TILE, y + _TILE))
