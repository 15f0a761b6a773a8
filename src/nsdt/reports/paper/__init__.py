"""The paper's tables, figures and claims, and the choice of the runs that fill them."""
