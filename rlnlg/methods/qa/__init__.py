"""Question answering from few labels: Generative Domain-Adaptive Nets (Yang et al., 2017)."""
