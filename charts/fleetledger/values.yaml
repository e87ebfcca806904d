image:
  # Required. No image is published: build the Dockerfile and push it to your own registry.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # "sha256:...". Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# Ignored while autoscaling is on.
replicaCount: 2

database:
  # Required. A Secret that holds the PostgreSQL URL of the primary.
  existingSecret: ""
  urlKey: uri
  # A Secret that holds the URL of a streaming standby, for reports, exports and `verify`.
  standbySecret: ""
  standbyUrlKey: uri
  # Connections for reads, in each server process. It opens up to 16 more for writes and upkeep.
  poolSize: 6
  # Accepts a database that a crash can corrupt. For test clusters only.
  allowFsyncOff: false

# A Job that runs `fleetledger migrate` before each install, upgrade and rollback.
migrations:
  enabled: true
  # The URL of a separate role that owns the schema. Defaults to the serving URL.
  existingSecret: ""
  urlKey: uri
  # The role in the serving URL. Required with existingSecret, so that it is granted its rights.
  servingRole: ""
  # How long each attempt waits for long transactions to end. Keep all the attempts together
  # within activeDeadlineSeconds, which deletes the pod and its log.
  waitSeconds: 120
  # The longest that calls are held up at a time.
  pauseSeconds: 2
  backoffLimit: 3
  activeDeadlineSeconds: 600
  # Also on the `helm test` pod. These have a mesh inject a sidecar that ends with the pod.
  podAnnotations:
    sidecar.istio.io/nativeSidecar: "true"
    config.alpha.linkerd.io/proxy-enable-native-sidecar: "true"

# A CronJob that runs `fleetledger export` for every tenant, with the serving URL.
export:
  enabled: false
  schedule: "15 * * * *"
  timeZone: Etc/UTC
  # Set one of these two: "s3://BUCKET/PREFIX?region=REGION", or a PersistentVolumeClaim.
  s3Url: ""
  existingClaim: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Not needed if the account has a role.
  s3Secret: ""
  # An existing ServiceAccount for these pods alone. Defaults to that of the other pods.
  serviceAccountName: ""
  # NetworkPolicy egress rules, for DNS, PostgreSQL and S3. If empty, egress is not limited.
  egress: []
  backoffLimit: 2
  activeDeadlineSeconds: 21600
  # Added to migrations.podAnnotations.
  podAnnotations: {}
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 2Gi}

# A CronJob for each tenant that runs `fleetledger archive`, with the URL that migrations use.
# It deletes from PostgreSQL, so its files become the only copy. The other keys are as for export.
archive:
  enabled: false
  # Both are required.
  tenants: []
  olderThanDays: 0
  schedule: "45 3 * * *"
  timeZone: Etc/UTC
  s3Url: ""
  existingClaim: ""
  s3Secret: ""
  serviceAccountName: ""
  egress: []
  backoffLimit: 2
  activeDeadlineSeconds: 21600
  podAnnotations: {}
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 2Gi}

# Set either existingSecret or allowPlaintext.
tls:
  # A kubernetes.io/tls Secret, for gRPC and the JSON API. Renewals need no restart.
  existingSecret: ""
  # If set, clients must show a certificate signed by the CA in this Secret.
  clientCASecret: ""
  clientCAKey: ca.crt
  # Only where a service mesh encrypts the traffic: every call carries a bearer token.
  allowPlaintext: false

server:
  # "[::]" on an IPv6 cluster.
  listenHost: 0.0.0.0
  # A process uses about one core, so raise the CPU request with it.
  processes: 1
  # Settling by age, the drain, hold expiry and renewals.
  worker: true
  # Keeps each process's Python threads on one core, which makes single calls faster.
  pinning: true
  # Keeps serving after SIGTERM, until clients have seen the pod leave the Services.
  shutdownDelaySeconds: 10
  shutdownGraceSeconds: 20
  # Clients find new replicas when they reconnect.
  maxConnectionAgeSeconds: 1800
  logLevel: info
  logFormat: json

ports:
  grpc: 50051
  http: 8080
  # Metrics and probes. Only the headless Service has it, so a load balancer never exposes it.
  ops: 9464

# The web console for support staff. It gets a Service of its own, NAME-console, and the API's TLS.
console:
  enabled: false
  port: 8484
  # NetworkPolicy peers that may reach it, such as your ingress controller. With none, only
  # `kubectl port-forward` does.
  clients: []

service:
  type: ClusterIP
  annotations: {}
  loadBalancerSourceRanges: []

# No CPU limit: a throttled process holds its database locks for longer.
resources:
  requests:
    cpu: "1"
    memory: 256Mi
  limits:
    memory: 1Gi

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  targetCPUUtilizationPercentage: 70

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Limits ingress. Both lists hold NetworkPolicy peers, and an empty list admits nobody.
networkPolicy:
  # Limits gRPC and the JSON API to `clients`. Otherwise anybody with a token may call them.
  enabled: false
  # By default, pods of this namespace.
  clients:
    - podSelector: {}
  # Lets anybody read the metrics, which show every tenant's money totals and need no token.
  openMetrics: false
  # Who may scrape them otherwise, whether or not `enabled` is set.
  monitoring:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  scrapeTimeout: 10s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where your copy of docs/runbooks.md can be read. Alerts link to their section of it.
  runbookUrl: docs/runbooks.md
  # Names of alerts to leave out.
  disabled: []

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# An existing ServiceAccount. The pods never call the Kubernetes API and mount no token.
serviceAccountName: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, replicas prefer different nodes.
topologySpreadConstraints: []

# For the server and all jobs, such as the database's CA certificate.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
