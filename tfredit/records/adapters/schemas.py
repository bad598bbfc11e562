"""Finding a message type: in a class, a descriptor set or a .proto file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError, Message

from tfredit.errors import Error, did_you_mean, import_extra, os_errors
from tfredit.records.adapters.adapter import Adapter
from tfredit.records.adapters.known import by_name
from tfredit.records.adapters.messages import MessageAdapter

_MAKE_SET = "Give a .proto file, or what `protoc --include_imports --descriptor_set_out=FILE` writes."


def adapter_for(message: object, proto: str | None) -> Adapter:
    if proto is not None and isinstance(message, str | None):
        return _from_file(proto, message)
    if not isinstance(message, str):
        return _from_class(message)
    if known := by_name(message):
        return known
    raise Error(f"nothing says what a {message} is", hint="Add --proto with its .proto file or descriptor set.")


def check_class(message_class: object) -> None:
    if not (isinstance(message_class, type) and issubclass(message_class, Message)):
        raise Error(
            f"{message_class!r:.60} is not a class of protobuf messages", hint="Give one such as trip_pb2.Trip."
        )


def _from_class(message_class: Any) -> Adapter:
    check_class(message_class)
    descriptor: Any = message_class.DESCRIPTOR
    files = FileDescriptorSet()
    for file in _with_imports(descriptor.file, {}).values():
        files.file.add().ParseFromString(file.serialized_pb)
    return by_name(descriptor.full_name) or MessageAdapter(files.SerializeToString(), descriptor.full_name)


def _with_imports(file: Any, found: dict[str, Any]) -> dict[str, Any]:
    if file.name not in found:
        for each in file.dependencies:
            _with_imports(each, found)
        found[file.name] = file
    return found


def _from_file(path: str, name: str | None) -> Adapter:
    with os_errors("read", path):
        content = Path(path).read_bytes()
    try:
        files = FileDescriptorSet.FromString(_compiled(path) if path.lower().endswith(".proto") else content)
        if not files.file:
            raise DecodeError
        name = _full_name(files, name, path)
        return by_name(name) or MessageAdapter(files.SerializeToString(), name)
    except DecodeError:
        raise Error("this is not a descriptor set", hint=_MAKE_SET, path=path) from None
    except TypeError as error:
        raise Error(f"this descriptor set is not whole: {error}", hint=_MAKE_SET, path=path) from None


def _compiled(path: str) -> bytes:
    """Imports are looked for in the file's folder, in those above it, and in the current one."""
    import subprocess
    import tempfile

    import_extra("grpc_tools", "protos")
    file = Path(os.path.abspath(path))
    roots = [os.path.relpath(each, file.parent) for each in (*file.parents, Path.cwd())]
    with tempfile.TemporaryDirectory(prefix="tfredit-") as folder:
        output = Path(folder, "set")
        options = [*(f"-I{root}" for root in roots), "--include_imports", f"--descriptor_set_out={output}"]
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *options, f"./{file.name}"]
        result = subprocess.run(command, cwd=file.parent, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if result.returncode:
            said = "; ".join(result.stderr.decode(errors="replace").splitlines()[:3])
            hint = "Its imports must lie in its folder, in one above it, or in the current one."
            raise Error(f"protoc refuses it: {said}", hint=hint if "not found" in said else None, path=path)
        return output.read_bytes()


def _full_name(files: Any, name: str | None, path: str) -> str:
    """`name` may leave out the package, and is not needed if the last file has only one message."""
    own = [f"{files.file[-1].package}.{each.name}".lstrip(".") for each in files.file[-1].message_type]
    known = [each for file in files.file for each in _names(file.package, file.message_type)]
    found = own if name is None else [each for each in known if each == name.lstrip(".")]
    found = found or [each for each in known if each.endswith(f".{name}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise Error("--message must say which message the records are", hint=f"Give one of {', '.join(found):.400}.")
    short = {each.rpartition(".")[2] for each in known}
    hint = did_you_mean(name or "", [*known, *short]) or f"Its messages are {', '.join(own or known) or 'none':.400}."
    raise Error(f"it has no message {name or ''}".strip(), hint=hint, path=path)


def _names(scope: str, types: Iterable[Any]) -> Iterator[str]:
    for each in types:
        yield (name := f"{scope}.{each.name}".lstrip("."))
        yield from _names(name, each.nested_type)
