kind: table
