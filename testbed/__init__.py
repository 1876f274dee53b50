"""Scenes and rigs with known answers, for the tests and the benchmarks alike."""
