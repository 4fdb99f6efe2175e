"""Ways to choose features."""
