"""format-max.md: mode 2."""
