"""The verify command."""

from typing import Annotated

import typer

from tfredit.cli.options import Cluster, Inputs, Jobs, Json, Quiet, option
from tfredit.cli.terminal import print_json, print_lines, progress_bar, warn
from tfredit.cli.words import inputs_from


def verify_command(
    context: typer.Context,
    inputs: Inputs = None,
    images: Annotated[bool, option("--images", help="Also check that TensorFlow decodes every image.")] = False,
    boxes: Annotated[bool, option("--boxes", help="Also check each object's box and class.")] = False,
    label_map: Annotated[str | None, option("--label-map", metavar="FILE", help="Check classes against it.")] = None,
    prefix: Annotated[
        str | None, option("--prefix", metavar="TEXT", help="Of the objects' lists. By default, image/object/.")
    ] = None,
    tensorflow: Annotated[bool, option("--tensorflow", help="Also read and parse with TensorFlow itself.")] = False,
    fix_sidecars: Annotated[
        bool, option("--fix-sidecars", help="Make indexes and TFDS counts fit the intact shards.")
    ] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Check every checksum, what TensorFlow would misread, types and sidecars. Exit 1 for a fault.

    Examples:

      tfredit verify data/
      tfredit verify --images --boxes --label-map label_map.pbtxt scenes.tfrecord
    """
    from tfredit.damage.verify.shards import verify

    paths = inputs_from(inputs, context.obj)
    with progress_bar(quiet) as progress:
        result = verify(
            paths,
            images=images,
            boxes=boxes,
            label_map=label_map,
            prefix=prefix,
            tensorflow=tensorflow,
            fix_sidecars=fix_sidecars,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    if json:
        print_json(result.to_dict())
    else:
        print_lines(result.details() if quiet else result.lines())
    warn(*result.warnings)
    if not result.ok:
        raise typer.Exit(1)
