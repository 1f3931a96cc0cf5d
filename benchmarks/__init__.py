"""Accuracy, time and memory beside the peers. docs/benchmarks.md gives the method."""
