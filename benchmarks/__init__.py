"""Benchmarks, run as `python -m benchmarks`. Each topic is a module with a `rows` function."""
