"""Reinforcement learning on arrays and plain functions. Nothing here defines a network."""
