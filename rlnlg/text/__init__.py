"""Files to examples to token ids to padded batches. Nothing here imports JAX."""
