"""Hidden Markov models and the classifiers built on them."""
