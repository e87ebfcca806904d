{{- $server := .Values.server -}}
{{- $tls := .Values.tls -}}
{{- /* `helm upgrade --reuse-values` from 0.1 has no such key. */ -}}
{{- $console := .Values.console | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fleetledger.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetledger.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "fleetledger.serverLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fleetledger.serverLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "fleetledger.pod" . | nindent 6 }}
      # Longer than the server's own shutdown, so that it is never killed while it answers.
      terminationGracePeriodSeconds: {{ add $server.shutdownDelaySeconds $server.shutdownGraceSeconds 10 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "fleetledger.serverLabels" . | nindent 14 }}
        {{- end }}
      containers:
        - name: fleetledger
          {{- include "fleetledger.container" . | nindent 10 }}
          args: [serve]
          env:
            {{- include "fleetledger.servingEnv" . | nindent 12 }}
            {{- include "fleetledger.logEnv" . | nindent 12 }}
            - name: FLEETLEDGER_LISTEN
              value: "{{ $server.listenHost }}:{{ .Values.ports.grpc }}"
            - name: FLEETLEDGER_HTTP_LISTEN
              value: "{{ $server.listenHost }}:{{ .Values.ports.http }}"
            - name: FLEETLEDGER_OPS_LISTEN
              value: "{{ $server.listenHost }}:{{ .Values.ports.ops }}"
            - name: FLEETLEDGER_CONSOLE_LISTEN
              value: "{{ if $console.enabled }}{{ $server.listenHost }}:{{ $console.port }}{{ else }}off{{ end }}"
            - name: FLEETLEDGER_PROCESSES
              value: {{ int $server.processes | quote }}
            - name: FLEETLEDGER_POOL_SIZE
              value: {{ int .Values.database.poolSize | quote }}
            - name: FLEETLEDGER_SHUTDOWN_DELAY_SECONDS
              value: {{ int $server.shutdownDelaySeconds | quote }}
            - name: FLEETLEDGER_SHUTDOWN_GRACE_SECONDS
              value: {{ int $server.shutdownGraceSeconds | quote }}
            - name: FLEETLEDGER_MAX_CONNECTION_AGE_SECONDS
              value: {{ int $server.maxConnectionAgeSeconds | quote }}
            {{- if not $server.worker }}
            - name: FLEETLEDGER_NO_WORKER
              value: "true"
            {{- end }}
            {{- if not $server.pinning }}
            - name: FLEETLEDGER_NO_PINNING
              value: "true"
            {{- end }}
            {{- if .Values.database.allowFsyncOff }}
            - name: FLEETLEDGER_ALLOW_FSYNC_OFF
              value: "true"
            {{- end }}
            {{- if $tls.existingSecret }}
            - name: FLEETLEDGER_TLS_CERT
              value: /etc/fleetledger/tls/tls.crt
            - name: FLEETLEDGER_TLS_KEY
              value: /etc/fleetledger/tls/tls.key
            {{- else }}
            - name: FLEETLEDGER_ALLOW_PLAINTEXT
              value: "true"
            {{- end }}
            {{- if $tls.clientCASecret }}
            - name: FLEETLEDGER_TLS_CLIENT_CA
              value: /etc/fleetledger/client-ca/ca.crt
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- range $name, $port := .Values.ports }}
            - name: {{ $name }}
              containerPort: {{ $port }}
            {{- end }}
            {{- if $console.enabled }}
            - name: console
              containerPort: {{ $console.port }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # /healthz ignores the database, so a failover restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 3
          # Whole Secrets are mounted, because a subPath mount never sees a renewed certificate.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $tls.existingSecret }}
            - {name: tls, mountPath: /etc/fleetledger/tls, readOnly: true}
            {{- end }}
            {{- if $tls.clientCASecret }}
            - {name: client-ca, mountPath: /etc/fleetledger/client-ca, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # The root filesystem is read-only, so commands run with `kubectl exec` write files here.
        - name: tmp
          emptyDir: {sizeLimit: 128Mi}
        {{- with $tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with $tls.clientCASecret }}
        - name: client-ca
          secret:
            secretName: {{ quote . }}
            # The Secret may hold the CA's private key too.
            items:
              - {key: {{ quote $tls.clientCAKey }}, path: ca.crt}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
