kind: objects
stop_at_consensus: true
