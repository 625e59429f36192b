"""What is read off the state of a simulation."""
