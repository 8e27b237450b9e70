"""The command line: absl flags in, one library call, text out."""
