"""Flows, devices and their windows. Every table has a fixed size, a keyed hash and an eviction count. Compiled."""
