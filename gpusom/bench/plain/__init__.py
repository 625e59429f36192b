"""Plain-Python models of the games, written apart from those in `gpusom.games`, to time and check them against."""
