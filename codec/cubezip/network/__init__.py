"""Level `max`: a small network that learns while it codes, and gives each sample a distribution of its own.

The `model` takes each band on a `walk`, a `batch` of cells at a time. `features` describes the cells, with help from
their spectral `components` and `kin`. The `layers` turn that into a `mixture`, and `search` reads the mixture at the
codes' `widths` to find the coder's intervals.
"""
