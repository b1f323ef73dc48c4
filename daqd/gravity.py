"""Standard gravity, by which accelerations in g are converted."""

G_M_S2 = 9.80665
