"""Multiplies the lab's recordings offline, into scenes: captures with known attacks. Nothing here is ever sent."""
