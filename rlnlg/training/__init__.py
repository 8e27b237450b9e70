"""Stages, the one loop that runs them, and the run folder."""
