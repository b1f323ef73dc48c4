"""Signal features: arrays in, arrays out."""
