"""Hidden Markov models, the classifiers built on them, and the Weibull fit of lives.

- `markov`: the recursions that every HMM shares.
- `chmm`, `mixtures`: the continuous HMM.
- `discrete`, `codebook`: the discrete HMM.
- `bank`, `hierarchy`: the two classifiers.
- `trained`, `classifier`: `Model`, and the interface through which the monitor uses it.
- `recipe`, `segments`, `selection`: a classifier's choices, its observations and its selection of features.
- `novelty`, `signatures`: the checks that make a model answer `unclear`.
- `kmeans`, `scatter`: clustering and the pooled covariance.
- `stored`: the base class of what a model file holds.
- `weibull`: the distribution of lives.
"""
