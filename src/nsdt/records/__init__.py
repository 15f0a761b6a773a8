"""A fit's record, its key, and the folder that holds them."""
