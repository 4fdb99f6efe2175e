"""A small capture for each incident, cut from the latest packets. docs/evidence.md describes it."""
