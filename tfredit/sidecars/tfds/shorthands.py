"""The classes of TFDS that are short for a dict or a sequence. Spelled out, they need no rules of their own."""

from __future__ import annotations

from copy import deepcopy

from tfredit.sidecars.tfds.nodes import Json, Node, dict_of, image, in_sequences, text


def spell_out(node: Node) -> Json | None:
    spelled = _spelled(node)
    return spelled and spelled | {key: node.json[key] for key in ("description",) if key in node.json}


def _spelled(node: Node) -> Json | None:
    if node.name == "Translation":
        return dict_of({language: text() for language in node.content.get("languages", ())})
    if node.name == "TranslationVariableLanguages":
        return in_sequences(dict_of({"language": text(), "translation": text()}), [None])
    if node.name == "Video":
        length, *frame = node.shape
        return in_sequences(image(tuple(frame), node.dtype, node.image_format, node.has_colormap), [length])
    return None


def shorten(spelled: Node, original: Json) -> Json | None:
    """`original`, changed to say what `spelled` says. None if its class cannot."""
    node = Node(deepcopy(original))
    if spell_out(node) == spelled.json:
        return original
    if node.name == "Translation" and spelled.children:
        node.content["languages"] = sorted(spelled.children)
    elif node.name == "Video" and (frame := spelled.element) and frame.name == "Image":
        node.shape = (spelled.length, *frame.shape)
        node.image_format = frame.image_format
    return node.json if spell_out(node) == spelled.json else None
