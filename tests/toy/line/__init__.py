"""The toy method."""
