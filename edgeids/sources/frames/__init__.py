"""Walkers that cut a buffer into frames, one for each container format. Compiled."""
