"""The features of the Object Detection layout, which imports write and the COCO export reads."""

from __future__ import annotations

from tfredit.records.images import image_format
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX
from tfredit.records.values import Kind

IMAGE, WIDTH, HEIGHT = "image/encoded", "image/width", "image/height"
FILENAME, SOURCE_ID, FORMAT, DIGEST = "image/filename", "image/source_id", "image/format", "image/key/sha256"
EDGES = tuple(f"{OBJECT_PREFIX}bbox/{edge}" for edge in ("xmin", "ymin", "xmax", "ymax"))
TEXTS, IDS = OBJECT_PREFIX + CLASS_TEXT, OBJECT_PREFIX + CLASS_ID
IS_CROWD, AREA, MASK = (OBJECT_PREFIX + name for name in ("is_crowd", "area", "mask"))
POINT_X, POINT_Y, VISIBILITY, POINT_COUNT, POINT_NAMES = (
    f"{OBJECT_PREFIX}keypoint/{name}" for name in ("x", "y", "visibility", "num", "text")
)

BOXES: dict[str, Kind] = {FILENAME: "bytes", SOURCE_ID: "bytes", FORMAT: "bytes", WIDTH: "int64", HEIGHT: "int64"}
BOXES |= {**dict.fromkeys(EDGES, "float"), TEXTS: "bytes", IDS: "int64", IMAGE: "bytes"}
KEYPOINTS: dict[str, Kind] = {POINT_X: "float", POINT_Y: "float", VISIBILITY: "int64"}
KEYPOINTS |= {POINT_COUNT: "int64", POINT_NAMES: "bytes"}
COCO: dict[str, Kind] = {**BOXES, DIGEST: "bytes", IS_CROWD: "int64", AREA: "float", MASK: "bytes", **KEYPOINTS}

# Under this key, in `info` and in each image, an export notes what COCO has no field for. An import then adds nothing.
COCO_NOTES = "tfredit"
NOTED_TEXTS = (FILENAME, SOURCE_ID, FORMAT)
MAX_COCO_BYTES = 1 << 30


def format_of(image: bytes) -> str:
    return (image_format(image) or "").lower()
