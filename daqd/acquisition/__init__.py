"""Where samples come from: the sources, the ring buffer and the reader."""
