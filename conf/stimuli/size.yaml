kind: size
