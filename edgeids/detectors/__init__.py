"""One file a detector. A detector judges what the features state, and does no I/O."""
