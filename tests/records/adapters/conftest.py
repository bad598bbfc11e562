import subprocess
import sys
from types import SimpleNamespace

import pytest
from google.protobuf import descriptor_pb2, message_factory

from tests.support import write

PLACE = """syntax = "proto3"; package geo;
message Place { double lat = 1; string name = 2; }"""
TRIP = """syntax = "proto3"; package transit;
import "transit/place.proto";
enum Mode { WALK = 0; BUS = 5; TRAM = 70; }
message Stop { string name = 1; int32 wait = 2; repeated string tags = 3; optional double fare = 4; }
message Trip {
  uint64 id = 1; double time = 2; float speed = 3; Mode mode = 4; bool paid = 5; repeated Stop stops = 6;
  geo.Place origin = 7; map<string, int64> seats = 8; repeated double track = 9; bytes photo = 10;
  oneof payer { string card = 11; uint32 account = 12; }
}
message Tree { int64 value = 1; repeated Tree children = 2; Tree left = 3; Tree right = 4; }
message Other { string id = 1; }"""
FRAME = """syntax = "proto2";
message Label {
  enum Type { UNKNOWN = 0; CAR = 1; } message Box { optional double x = 1; }
  optional string id = 1; optional Type type = 2; optional Box box = 3; repeated int32 points = 4;
  repeated float weights = 5;
}
message Frame { repeated Label labels = 1; repeated bytes images = 2; optional Label.Box view = 3; }"""


@pytest.fixture(scope="session")
def protos(tmp_path_factory):
    """The classes, their `source`, and their descriptor `set`."""
    folder = tmp_path_factory.mktemp("protos")
    (folder / "transit").mkdir()
    (folder / "transit/place.proto").write_text(PLACE)
    (folder / "transit/trip.proto").write_text(TRIP)
    (folder / "frame.proto").write_text(FRAME)
    compiler = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oset"]
    subprocess.run([*compiler, "frame.proto", "transit/trip.proto"], cwd=folder, check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "set").read_bytes()).file
    classes = {name.split(".")[-1]: each for name, each in message_factory.GetMessages(files).items()}
    return SimpleNamespace(**classes, source=folder / "transit/trip.proto", set=folder / "set")


@pytest.fixture
def trips(here, protos):
    """Those in the file `a`."""
    stops = [{"name": "Elm", "wait": 0, "tags": ["x", "y"]}, {"name": "Oak", "wait": 7, "fare": 0.1}]
    found = [
        protos.Trip(id=2**64 - 1, time=1700000000.123456, mode="BUS", stops=stops, seats={"b": 2, "a": 1}, card="c"),
        protos.Trip(id=2**64 - 2, time=1700000000.123457, speed=0.5, paid=True, origin={"lat": 52.123456789}),
        protos.Trip(id=3, mode="TRAM", stops=stops[1:], track=[0.1, 0.2], account=9),
    ]
    write("a", [each.SerializeToString() for each in found])
    return found


@pytest.fixture
def run(cli, protos):
    """`cli`, for trips."""
    return lambda line, code=0: cli(f"{line} --proto {protos.set} --message Trip", code)
