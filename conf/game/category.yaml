kind: category
