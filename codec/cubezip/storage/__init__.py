"""Where files are: paths and URLs, and outputs that appear there whole. Nothing here knows about cubes."""
