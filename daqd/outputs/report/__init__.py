"""Reports: one self-contained, printable HTML file for a run, or for diagnosed recordings."""
