"""Time a job that fills gigabytes of memory or of the page cache."""

import mmap
import time

import numpy as np


def timed(job, nbytes):
    """The job's seconds, and its result.

    A virtual machine may hand idle pages back to its host, and then takes longer to fetch them than we take to decode.
    So the bytes that the job fills are touched and freed first.
    """
    np.empty(nbytes, np.uint8)[:: mmap.PAGESIZE] = 0
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result
