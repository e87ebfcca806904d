"""Benchmarks for working on fleetledger itself. `python -m benchmarks --help` lists them."""
