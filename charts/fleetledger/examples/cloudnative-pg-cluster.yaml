# Apply this in the release's namespace, and add backups before it holds real money.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: fleetledger-db
spec:
  instances: 3
  storage:
    size: 100Gi
  bootstrap:
    initdb:
      database: fleetledger
      owner: fleetledger
  postgresql:
    # With asynchronous standbys, a failover can lose sales that were confirmed.
    synchronous:
      method: any
      number: 1
      # Only one standby is sure to have each commit. Without this, the operator may promote the
      # other while that one is out of reach. It needs CloudNativePG 1.28 or later.
      failoverQuorum: true
    parameters:
      max_connections: "200"
