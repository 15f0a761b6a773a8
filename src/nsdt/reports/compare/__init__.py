"""`nsdt compare`: the tables of a sweep of any models, settings and datasets."""
