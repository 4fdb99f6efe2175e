"""Where packets and messages come from. With the sinks, the only code that does I/O."""
