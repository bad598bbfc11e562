"""Saying what kind of message an input holds."""

from __future__ import annotations

import os

from google.protobuf.message import Message

from tfredit.storage.discovery.datasets import AdaptedInputs, Inputs


def messages(
    inputs: Inputs, message: type[Message] | str | None = None, *, proto: str | os.PathLike[str] | None = None
) -> Inputs:
    """`inputs` as records of a protobuf type, for any function that takes inputs. Their fields are then features.

    `message` is a class, or the name of a type in `proto`, which is a .proto file or a descriptor set.
    """
    from tfredit.records.adapters.schemas import adapter_for

    return AdaptedInputs(inputs, adapter_for(message, None if proto is None else os.fspath(proto)))
