"""Compare interband predictors on a cube.

INPUT is an archive or any input file. Each band from the third on gets its MSE, PSNR, SSIM and residual entropy, and
the bits that the codec spends on it. Bands are numbered from 0.

predictors:
  previous              the previous band as it is
  grnn                  Halder and Paul: the map between the two previous bands, applied to the last
  miguel                a gain and an offset on the previous band
  rizzo                 the previous band plus the mean change at three causal neighbours
  mielikainen           a weighted sum of several previous bands
  fast, default, max    the codec's levels
"""

import argparse
from typing import TYPE_CHECKING

from cubezip.cli import figures, options, report
from cubezip.cli.progress import progress
from cubezip.storage.output import drafts
from cubezip.storage.urls import as_place

if TYPE_CHECKING:
    from cubezip.predictors import Comparison

DIGITS = {"mse": ".6g", "psnr": ".2f", "ssim": ".4f", "entropy": ".3f", "bits": ".3f"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT")
    parser.add_argument(
        "-p", "--predictors", type=names, action="extend", metavar="A,B", help="some of the above; default: all"
    )
    parser.add_argument("--order", type=options.positive, metavar="N", help="bands that mielikainen uses; default: 10")
    parser.add_argument("--spread", type=float, metavar="X", help="of grnn, in standard deviations; default: 0.125")
    parser.add_argument("--summary", action="store_true", help="print only the means over the bands")
    parser.add_argument("--plot", type=as_place, metavar="FILE", help="draw the figures by band: .png, .svg or .pdf")
    options.add_force(parser)
    options.add_threads(parser)
    options.add_input_options(parser)


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def run(args: argparse.Namespace) -> int:
    return report.for_each(args, [args.input], lambda name: study(args, name))


def study(args: argparse.Namespace, name: str) -> report.Outcome:
    from cubezip.predictors import compare
    from cubezip.predictors.plot import plot

    if args.plot:
        figures.check_plot(args.plot)
    given = {key: value for key in ("predictors", "order", "spread") if (value := getattr(args, key)) is not None}
    with (
        drafts([args.plot] if args.plot else [], overwrite=args.force) as hidden,
        options.open_cube(args, name) as cube,
        progress(args, name) as show,
    ):
        comparison = compare(cube, **given, threads=args.threads, progress=show)
        if args.plot:
            plot(comparison, hidden[0])
    tables = [*([] if args.summary else by_band(comparison)), summary(comparison)]
    return report.Outcome(comparison.record(), "\n\n".join(map("\n".join, tables)))


def by_band(comparison: "Comparison") -> list[list[str]]:
    """A table for each measure, with a column for each predictor that has it."""
    from cubezip.predictors.comparison import MEASURES

    wavelengths = None if comparison.wavelengths is None else comparison.wavelengths.tolist()
    bands = figures.band_columns(comparison.bands.tolist(), wavelengths, comparison.wavelength_units)
    tables = []
    for measure, title in MEASURES.items():
        columns = {
            name: [format(value, DIGITS[measure]) for value in values]
            for name, scores in comparison.scores.items()
            if (values := getattr(scores, measure)) is not None
        }
        if columns:
            tables.append([title, *figures.rows(bands | columns)])
    return tables


def summary(comparison: "Comparison") -> list[str]:
    from cubezip.predictors.comparison import MEASURES

    means = [scores.means() for scores in comparison.scores.values()]
    columns = {
        title: [format(each[measure], DIGITS[measure]) if measure in each else "" for each in means]
        for measure, title in MEASURES.items()
        if any(measure in each for each in means)
    }
    return [
        f"means over {len(comparison.bands)} bands, on {comparison.pixels:,} pixels",
        *figures.rows({"predictor": list(comparison.scores), **columns}),
        *figures.left_out(comparison.left_out),
    ]
