apiVersion: v2
name: fleetledger
description: The money backend for game-server fleets, on PostgreSQL
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
keywords: [ledger, games, grpc, postgresql]
