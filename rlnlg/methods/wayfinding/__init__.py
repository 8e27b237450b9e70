"""Route directions by hierarchical reinforcement learning (Dethlefs and Cuayáhuitl, 2010)."""
