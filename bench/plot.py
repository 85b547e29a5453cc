"""Draw size against speed for one cube, from the figures that `test_codecs.py` saves with `--benchmark-json`."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

LABELS = {"zstd3": "zstd 3", "deflate4_shuffle": "Deflate, shuffled", "jpegxl3": "JPEG XL"}
OURS, PEERS = "#c2410c", "#475569"
PANELS = {"test_encode": "Encoding", "test_decode": "Decoding"}


def measured(path):
    """Each codec's bits a sample, and its speed in each panel."""
    figures = defaultdict(dict)
    for run in json.loads(path.read_text())["benchmarks"]:
        codec, test = figures[run["params"]["name"]], run["name"].partition("[")[0]
        codec[test] = run["extra_info"]["Msamples/s"]
        codec.setdefault("bits", run["extra_info"].get("bits/sample"))
    return {name: (codec["bits"], *map(codec.get, PANELS)) for name, codec in figures.items()}


def mark(axes, name, speed, bits, outside):
    level = name.removeprefix("cubezip_")
    colour = PEERS if level == name else OURS
    axes.plot(speed, bits, "o", color=colour, markerfacecolor="white" if outside else colour)
    # `fast` and `default` lie close together, so their labels go to different sides.
    offset, side = ((0, -13), "right") if level == "default" else ((0, 7), "center")
    label = LABELS.get(name, name.replace("_", " "))
    axes.annotate(label, (speed, bits), offset, textcoords="offset points", ha=side, color=colour, fontsize=9)


def draw(figures, outside, title):
    figure = Figure((9, 3.6), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True, sharey=True)
    for column, (axes, direction) in enumerate(zip(panels, PANELS.values(), strict=True)):
        for name, (bits, *speeds) in (figures | outside).items():
            mark(axes, name, speeds[column], bits, name in outside)
        axes.set(xscale="log", xlabel=f"{direction}, Msamples/s on one thread")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.14)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Bits a sample")
    figure.suptitle(title, fontsize=11)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--title", default="")
    peer = {"nargs": 4, "action": "append", "default": [], "metavar": ("NAME", "BITS", "ENCODE", "DECODE")}
    parser.add_argument("--peer", **peer, help="a codec that was measured elsewhere, drawn hollow")
    args = parser.parse_args()
    peers = {name: tuple(map(float, numbers)) for name, *numbers in args.peer}
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "cubezip"})
    draw(measured(args.figures), peers, args.title).savefig(args.picture, metadata={"Date": None})
