"""A Q-network that revises a sentence one edit at a time (Guo, 2015)."""
