"""A plain, slow decoder of format 1, written from the pages docs/format*.md and from nothing else.

It proves that those pages are enough to write a decoder from, so it must not import cubezip or draw on its source.
When the format changes, change the page first and then this package from the page. Each module names its section.
"""
