"""Show results: TensorBoard, figures, a page and a table."""
