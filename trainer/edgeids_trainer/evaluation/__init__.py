"""Scores a bundle as the gateway would run it, and writes its model card."""
