"""Benchmark tables: reading them as their publishers ship them, auditing them, and preparing their columns."""
