"""Solvers, self-learning and the top-k search. This layer knows only arrays."""
