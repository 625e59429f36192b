"""The torch engine, which is the readable reference for the tuned kernels, and the Python engine."""
