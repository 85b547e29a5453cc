"""Embed a cube by commute-time distance, and cluster its materials.

INPUT is an archive or any input file. Rasters keep its georeferencing. Each output's name is PREFIX and an ending:

  _embedding.img   always; one band for each dimension
  _classes.img     with -k: clusters numbered from 0, and -1 at fill pixels
  _classes.png     with -k: the same as a picture
  _spectra.png     with -k: each cluster's mean spectrum
  _anomaly.img     with --anomaly: the distance from the background
  _ctd.json        always: settings, georeferencing, and each cluster's size and mean spectrum
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from cubezip.cli import options, report
from cubezip.cli.progress import progress
from cubezip.errors import UsageError
from cubezip.extras import require
from cubezip.storage.output import drafts
from cubezip.storage.urls import Place, as_place

CLUSTERERS = {"gmm": ("sklearn.mixture", "GaussianMixture"), "ward": ("sklearn.cluster", "AgglomerativeClustering")}


def count_or_all(text: str) -> int | None:
    return None if text == "all" else options.positive(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT")
    parser.add_argument("-k", "--clusters", type=options.positive, metavar="N", help="how many clusters to find")
    parser.add_argument("--clusterer", choices=["kmeans", *CLUSTERERS], help="default: kmeans")
    parser.add_argument("--anomaly", action="store_true", help="also write an anomaly score")
    parser.add_argument("-o", dest="prefix", metavar="PREFIX", help="or a folder; default: INPUT without its suffix")
    parser.add_argument("--format", choices=["envi", "npy"], default="envi", help="of the rasters; default: envi")
    options.add_force(parser)

    # An option that is not given stays out of the arguments, and so keeps the library's default.
    option = parser.add_argument_group("the transform", argument_default=argparse.SUPPRESS).add_argument
    option("--metric", choices=["euclidean", "angle"], help="default: euclidean; angle ignores brightness")
    option(
        "--smoothing", type=options.positive, metavar="N", help="side of the window; default: 3, but 1 for anomalies"
    )
    option("--components", type=count_or_all, metavar="N|all", help="numbers that stand for a spectrum; default: 32")
    option("--neighbors", type=options.positive, metavar="N", help="default: 20")
    option("--fixed", dest="adaptive", action="store_false", help="the same number of neighbours at any density")
    option("--dimensions", type=options.positive, metavar="N", help="default: 20, or the clusters if they are more")
    option("--landmarks", type=count_or_all, metavar="N|all", help="pixels in the graph; default: 10000")
    option("--exact", action="store_true", help="every pixel and every dimension, for small cubes")
    option("--seed", type=int, metavar="N", help="default: 0")
    options.add_input_options(parser)


def run(args: argparse.Namespace) -> int:
    return report.for_each(args, [args.input], lambda name: transform(args, name))


def transform(args: argparse.Namespace, name: str) -> report.Outcome:
    from cubezip.ctd import Settings, products
    from cubezip.ctd.model import Model

    given = {field.name: getattr(args, field.name) for field in fields(Settings) if field.name in args}
    settings = Settings(**given)
    clusterer, clusters = choose_clusterer(args, settings.seed)
    endings = products.endings(npy=args.format == "npy", classes=bool(clusters), anomaly=args.anomaly)
    paths = output_paths(as_place(name), args.prefix, endings)
    with options.open_cube(args, name) as cube, drafts(paths, overwrite=args.force) as hidden, stages(args) as show:
        files = dict(zip(endings, hidden, strict=True))
        summary = products.write(Model(cube, settings, show, clusters), files, clusterer, clusters)
        if args.anomaly:
            products.write_anomaly(Model(cube, Settings.for_anomalies(**given), show), files)
    return report.Outcome({"outputs": paths, **summary}, describe(summary, paths))


def choose_clusterer(args: argparse.Namespace, seed: int) -> tuple[Any, int]:
    from cubezip.ctd.clusterers import prepare_clusterer

    if args.clusters is None:
        if args.clusterer:
            raise UsageError("--clusterer needs a number of clusters: give -k")
        return None, 0
    require("matplotlib", "plot")  # now, and not once the work is done
    chosen = None
    if args.clusterer in CLUSTERERS:
        module, kind = CLUSTERERS[args.clusterer]
        chosen = getattr(require(module, "analysis"), kind)()
    return prepare_clusterer(args.clusters, chosen, seed)


def output_paths(source: Place, prefix: str | None, endings: list[str]) -> list[Place]:
    stem = Path(source.name.removesuffix(".cubez")).stem
    if prefix is None:
        start = source.parent / stem
    else:
        start = as_place(prefix) / stem if prefix.endswith("/") or as_place(prefix).is_dir() else as_place(prefix)
    paths = [start.parent / f"{start.name}_{ending}" for ending in endings]
    if any(options.place(path.with_suffix("")) == options.place(source.with_suffix("")) for path in paths):
        raise UsageError("an output would take the input's name: choose another prefix")
    return paths


@contextmanager
def stages(args: argparse.Namespace) -> Iterator[Callable[[str, int, int], None]]:
    """Progress under the name of each stage in turn."""
    with ExitStack() as stack:
        line_of = cache(lambda stage: stack.enter_context(progress(args, stage)))
        yield lambda stage, done, total: line_of(stage)(done, total)


def describe(summary: dict[str, Any], paths: list[Place]) -> str:
    pixels = summary["pixels"]
    lines = [f"{pixels:,} valid pixels in {summary['dimensions']} dimensions, from {summary['landmarks']:,} landmarks"]
    for label, cluster in enumerate(summary.get("clusters", ())):
        lines.append(f"cluster {label}: {cluster['pixels']:,} pixels ({cluster['pixels'] / pixels:.1%})")
    if "clusters" not in summary:
        lines.append("no class map: -k N makes one of N clusters")
    return "\n".join([*lines, *(f"wrote {path}" for path in paths)])
