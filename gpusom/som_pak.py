"""The files of SOM_PAK: `.dat` for data and `.cod` for a map. See docs/maps.md."""

from gpusom.maps.som_pak import read_cod, read_dat, write_cod, write_dat

__all__ = ["read_cod", "read_dat", "write_cod", "write_dat"]
