"""Dialogue by policy gradient and self-play (Li et al., 2016)."""
