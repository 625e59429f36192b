kind: som
