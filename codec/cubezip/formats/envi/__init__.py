"""ENVI and ESRI headers: their text, and what it means."""
