# A job returns a validation score, and higher is better.
direction: maximize
