"""The images that bytes features hold."""

from tfredit.records.images.decoding import MAX_PIXELS, ImageTooLarge, UnreadableImage, open_image
from tfredit.records.images.headers import image_format, image_size, pixel_size

__all__ = ["MAX_PIXELS", "ImageTooLarge", "UnreadableImage", "image_format", "image_size", "open_image", "pixel_size"]
