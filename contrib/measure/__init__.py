"""The drivers, statistics, tables and plot of the benchmarks, whose programs are in contrib/bench.

heats.py lists the heats of contrib/race, and trials.py the trials of contrib/hardship.
"""
