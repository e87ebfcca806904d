"""What a replica tells its operator: logs, metrics, probes and traces."""
