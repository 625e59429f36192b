"""Read text, tables and networks as people save them."""
