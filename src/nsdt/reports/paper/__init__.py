"""The paper's Tables 1 to 9, its figures and its claims."""
