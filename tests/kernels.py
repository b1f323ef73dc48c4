"""`python -m tests.kernels` fills numba's cache on two cores, so that parallel tests do not each compile."""

from concurrent.futures import ProcessPoolExecutor

import daqd
from daqd.monitor.warm_up import warm_up
from tests.impacts import damaged, swept
from tests.training.bearings import RATE_HZ, records


def compile_diagnosis():
    signal, pulse_times_s = swept(damaged("inner"), 25_600, 0.05, 29.2)
    daqd.diagnose(signal, 25_600, 1752, "6205")
    daqd.diagnose(signal, 25_600, bearing="6205", pulse_times_s=pulse_times_s)
    warm_up()


def compile_scoring_and_models():
    daqd.simulate(minutes=5, baseline=3, set={"machine.bearing": None}).results  # noqa: B018
    for method in ("chmm", "hhmm"):
        daqd.train(records(), method).classify(records()[0].signal, RATE_HZ)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(compile_diagnosis), pool.submit(compile_scoring_and_models)]:
            job.result()
