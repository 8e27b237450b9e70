"""Greedy decoding, sampling, beam search and rescoring, for any model."""
