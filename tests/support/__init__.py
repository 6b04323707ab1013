"""Helpers shared by the command-line tests and the benchmarks. None depends on pytest."""
