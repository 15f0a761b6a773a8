# Seconds a run, for tests: see smoke/.
name: smoke
