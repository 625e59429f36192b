kind: corners
