"""A fitted pipeline, frozen into a file, on which new people can be placed one at a time."""

from morpho_utils.saved_map.frozen import SavedMap, load_map

__all__ = ["SavedMap", "load_map"]
