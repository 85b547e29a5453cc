"""`python -m cubezip`."""

from cubezip.cli import program

program()
