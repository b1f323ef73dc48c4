"""Harmonic families in the envelope, and the rules that name a damaged part from them."""
