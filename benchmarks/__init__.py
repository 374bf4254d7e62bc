"""Time Morpho beside the same analyses written plainly. Run with `make bench`."""
