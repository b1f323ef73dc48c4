"""The physics of the simulated rig. Every sample is a function of the seed and its own number alone."""
