"""The life assessment of the SSA and CHMM paper, on the first bearing of the second IMS test.

Usage: python ims_life.py $DAQD_DATA/ims/2nd_test ims-life.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import daqd

folder, picture = map(Path, sys.argv[1:])
HEALTHY = 300

# Each file is one sequence of 20 frames, and each frame gives SF1 to SF4 and SF6.
signals = np.array([daqd.read(file, rate=20_480, channels=1).samples[0] for file in sorted(folder.iterdir())])
signals = signals[:-2]  # The machine stood still in the last two files.
features = daqd.singular_spectrum(signals.reshape(len(signals), 20, 1024), window=10)[..., [0, 1, 2, 3, 5]]

# A CHMM of 3 states and 2 mixtures learns the healthy files. The performance index is the log-likelihood.
model = daqd.CHMM.fit(features[:HEALTHY], states=3, mixtures=2)
pi = np.array([model.log_likelihood(sequence) / len(sequence) for sequence in features])

limit = pi[:HEALTHY].mean() - 3 * pi[:HEALTHY].std()
onset = next(at for at in range(HEALTHY, len(pi)) if (pi[at : at + 3] < limit).all())
print(f"The performance index leaves its healthy range at file {onset}, after {onset / 6:.1f} hours.")

figure = Figure((8, 5), layout="constrained")
top, bottom = figure.subplots(2, sharex=True)
top.plot(signals.std(axis=1))
top.set(ylabel="RMS, g")
bottom.plot(pi)
bottom.axvline(onset, color="tab:red")
bottom.set(ylabel="performance index", yscale="symlog", xlabel="file, one every 10 minutes")
figure.savefig(picture)
