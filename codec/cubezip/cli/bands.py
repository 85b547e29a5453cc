"""Choose the bands that best stand for a cube.

INPUT is an archive or any input file. Bands are numbered from 0, so ENVI's and GDAL's band 1 is band 0 here.

methods:
  mi-groups                    the default: the most informative band of each run of neighbours
  ocf, ocf-entropy, ocf-trc    optimal clustering of neighbouring bands
  cmbs                         constrained selection of several bands together
  triplet                      three bands for a colour picture
rankings, which --decorrelate can thin:
  mvpca, msnrpca               variance; signal-to-noise ratio
  cem-bcm, cem-bcc, cem-bdc, cem-bdm, lcmv-bcm, lcmv-bcc, lcmv-bdc, lcmv-bdm
                               constrained band selection
  obi, curve-fit               fractal-dimension index; features of the mean spectrum
  eca, efdpc                   density peaks
  mmca, target                 the defaults with --labels and with --target
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from cubezip.cli import figures, options, report
from cubezip.errors import UsageError
from cubezip.storage.output import drafts
from cubezip.storage.urls import as_place

if TYPE_CHECKING:
    from cubezip.bands import Selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT")
    parser.add_argument("-k", type=options.positive, required=True, metavar="N", help="how many bands to choose")
    parser.add_argument("-m", "--method", help="one of the above")
    parser.add_argument("--labels", type=as_place, metavar="FILE", help="a one-band image of classes; 0 is unlabelled")
    parser.add_argument("--target", type=Path, metavar="FILE", help="a spectrum in the cube's units, as text or .npy")
    parser.add_argument("--decorrelate", metavar="kl|mi", help="skip bands that resemble a better one")
    parser.add_argument("--threshold", type=float, metavar="X", help="how unlike they must be; default: found for N")
    parser.add_argument("-o", dest="save", type=as_place, metavar="FILE.json", help="save the selection, for extract")
    parser.add_argument(
        "--plot", type=as_place, metavar="FILE", help="draw it on the mean spectrum: .png, .svg or .pdf"
    )
    options.add_force(parser)
    options.add_input_options(parser)


def run(args: argparse.Namespace) -> int:
    return report.for_each(args, [args.input], lambda name: choose(args, name))


def choose(args: argparse.Namespace, name: str) -> report.Outcome:
    from cubezip.bands import inputs, plot, select

    if args.save and args.save.suffix.lower() != ".json":
        raise UsageError("a selection is saved under a name that ends in .json; --json prints it")
    if args.plot:
        figures.check_plot(args.plot)
    outputs = [path for path in (args.save, args.plot) if path]
    with drafts(outputs, overwrite=args.force) as hidden, options.open_cube(args, name) as cube:
        selection = select(
            cube,
            args.k,
            method=args.method,
            labels=inputs.read_labels(args.labels) if args.labels else None,
            target=inputs.read_target(args.target) if args.target else None,
            decorrelate=args.decorrelate,
            threshold=args.threshold,
        )
        if args.save:
            hidden[0].write_text(json.dumps(selection.record()) + "\n")
        if args.plot:
            plot.plot(selection, cube.metadata.wavelengths, hidden[-1])
    return report.Outcome(selection.record(), table(selection))


def table(selection: "Selection") -> str:
    columns = figures.band_columns(selection.indices, selection.wavelengths, selection.wavelength_units)
    columns["score"] = [f"{score:.6g}" for score in selection.scores]
    lines = [
        f"{len(selection.indices)} of {len(selection.mean_spectrum)} bands by {selection.method}, numbered from 0",
        *figures.rows(columns),
        f"band-power ratio {selection.power_ratio:.4f}, over {selection.pixels:,} pixels",
        *figures.left_out(selection.left_out),
    ]
    return "\n".join(lines)
