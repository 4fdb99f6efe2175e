"""The bundle format, its back ends, and the bundles that ship."""
