"""The layout of the TensorFlow Object Detection API: parallel lists with one value for each object."""

OBJECT_PREFIX = "image/object/"
CLASS_ID, CLASS_TEXT = "class/label", "class/text"
