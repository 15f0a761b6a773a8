"""The nsdt command: argument parsing and printing only."""
