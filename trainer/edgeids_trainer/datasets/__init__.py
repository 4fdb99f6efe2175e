"""From labelled captures to the windows that models learn from."""
