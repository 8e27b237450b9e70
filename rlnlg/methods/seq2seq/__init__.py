"""Any source and target pairs: maximum likelihood, then RL on named rewards."""
