"""Tables for other tools. docs/exports.md describes them."""
