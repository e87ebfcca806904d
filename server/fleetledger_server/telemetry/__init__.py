"""What a replica tells its operator: logs, metrics and probes."""
