{{- $policy := .Values.networkPolicy }}
{{- $console := .Values.console | default dict }}
{{- if or $policy.enabled (not $policy.openMetrics) $console.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "fleetledger.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetledger.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fleetledger.serverLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- /* A rule with an empty `from` would admit everyone. */}}
    {{- if or (not $policy.enabled) $policy.clients }}
    - ports:
        - port: grpc
        - port: http
      {{- if $policy.enabled }}
      from: {{- toYaml $policy.clients | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- if and $console.enabled $console.clients }}
    - ports:
        - port: console
      from: {{- toYaml $console.clients | nindent 8 }}
    {{- end }}
    {{- /* The kubelet's probes come from the pod's own node, which no policy shuts out. */}}
    - ports:
        - port: ops
      {{- if not $policy.openMetrics }}
      from:
        - podSelector:
            matchLabels:
              {{- include "fleetledger.instanceLabels" . | nindent 14 }}
              app.kubernetes.io/component: test
        {{- with $policy.monitoring }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
