kind: image
