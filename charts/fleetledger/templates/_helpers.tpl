{{- define "fleetledger.name" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* 53 characters leave room for the longest suffix, "-dashboard". */}}
{{- define "fleetledger.fullname" -}}
{{- $name := include "fleetledger.name" . -}}
{{- $full := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- default $full .Values.fullnameOverride | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "fleetledger.instanceLabels" -}}
app.kubernetes.io/name: {{ include "fleetledger.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The component keeps the pods of jobs and tests out of the Services. */}}
{{- define "fleetledger.serverLabels" -}}
{{ include "fleetledger.instanceLabels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{- define "fleetledger.labels" -}}
{{ include "fleetledger.instanceLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* What all containers share. */}}
{{- define "fleetledger.container" -}}
{{- $image := .Values.image -}}
{{- $version := ternary (printf ":%s" (default .Chart.AppVersion $image.tag)) (printf "@%s" $image.digest) (empty $image.digest) -}}
image: {{ printf "%s%s" $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
command: [fleetledger]
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end -}}

{{/* What their pods share. */}}
{{- define "fleetledger.pod" -}}
# Service links would add FLEETLEDGER_* variables, which is where the settings live.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "serviceAccountName" "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes .Values.database or .Values.migrations. */}}
{{- define "fleetledger.databaseEnv" -}}
- name: FLEETLEDGER_DATABASE_URL
  valueFrom:
    secretKeyRef:
      name: {{ .existingSecret | quote }}
      key: {{ .urlKey | quote }}
{{- end -}}

{{- define "fleetledger.servingEnv" -}}
{{ include "fleetledger.databaseEnv" .Values.database }}
{{- with .Values.database.standbySecret }}
- name: FLEETLEDGER_STANDBY_URL
  valueFrom:
    secretKeyRef:
      name: {{ quote . }}
      key: {{ quote $.Values.database.standbyUrlKey }}
{{- end }}
{{- end -}}

{{/* With no separate role for migrations, the serving role owns the schema. */}}
{{- define "fleetledger.ownerEnv" -}}
{{ include "fleetledger.databaseEnv" (ternary .Values.database .Values.migrations (empty .Values.migrations.existingSecret)) }}
{{- end -}}

{{- define "fleetledger.logEnv" -}}
- name: FLEETLEDGER_LOG_LEVEL
  value: {{ .Values.server.logLevel }}
- name: FLEETLEDGER_LOG_FORMAT
  value: {{ .Values.server.logFormat }}
{{- end -}}

{{- define "fleetledger.apiPorts" -}}
- name: grpc
  port: {{ .Values.ports.grpc }}
  targetPort: grpc
  appProtocol: {{ ternary "grpc" "tls" .Values.tls.allowPlaintext }}
- name: http
  port: {{ .Values.ports.http }}
  targetPort: http
  appProtocol: {{ ternary "http" "https" .Values.tls.allowPlaintext }}
{{- end -}}
