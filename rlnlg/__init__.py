"""Reinforcement learning for text generation."""
