"""What a population holds: concepts, lexicons and networks."""
