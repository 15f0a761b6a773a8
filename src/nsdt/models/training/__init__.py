"""The Lightning module, batches and trainer that every network shares."""
