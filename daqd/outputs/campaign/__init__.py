"""Compares the runs of one state folder.

- `measuring`, `lives`: each run's life, and the table of them.
- `fit`: the Weibull fit.
- `wording`, `plots`, `report`: the table as text and CSV, the figures and the HTML report.
"""
