"""Records as Weights & Biases runs."""
