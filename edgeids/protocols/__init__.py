"""One file a protocol. Parsers state facts to an `Observer`; they never judge and do no I/O. Compiled."""
