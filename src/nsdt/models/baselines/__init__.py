"""The models that rule models are compared with, and adapters for those of your own."""
