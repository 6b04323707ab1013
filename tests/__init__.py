"""Tests, their fixtures, and benchmarks beside other tools."""
