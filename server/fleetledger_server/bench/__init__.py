"""What `fleetledger bench` measures, and how. `suites` lists the suites."""
