kind: adaptive
