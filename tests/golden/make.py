"""Adds the golden archives that the manifest lacks: `python -m tests.golden.make`.

An archive that exists stands for those that users hold, so it is never written again, and nor is its entry.
"""

import json
from itertools import chain

from tests.golden import arrays, contents, sources


def add_missing(cases):
    """The names of the archives added."""
    manifest, added = contents.read_manifest(), []
    contents.ARCHIVES.mkdir(exist_ok=True)
    for name, make in cases:
        if name not in manifest:
            archive, expected = make()
            with contents.archive_path(name).open("xb") as file:
                file.write(archive)
            manifest[name] = {"sha256": contents.sha256(archive), **expected}
            contents.MANIFEST.write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
            added.append(name)
    return added


def all_cases():
    return chain(arrays.cases(), sources.cases())


if __name__ == "__main__":
    print("Added:", *add_missing(all_cases()) or ["nothing"])
