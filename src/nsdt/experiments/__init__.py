"""The Hydra app, its protocols, and W&B."""
