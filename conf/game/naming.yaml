kind: naming
