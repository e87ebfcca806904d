{{- /* One CronJob exports every tenant. The archive has one for each tenant that is named. */}}
{{- $fullname := include "fleetledger.fullname" . }}
{{- $runs := list }}
{{- if .Values.export.enabled }}
{{- $runs = append $runs (dict "command" "export" "suffix" "export" "args" list) }}
{{- end }}
{{- if .Values.archive.enabled }}
{{- range $tenant := .Values.archive.tenants }}
{{- /* A tenant's name may be too long for Kubernetes, or have capitals. */}}
{{- $suffix := printf "archive-%s" (sha256sum $tenant | trunc 8) }}
{{- $args := list "--tenant" $tenant "--before" (printf "%dd" (int $.Values.archive.olderThanDays)) }}
{{- $runs = append $runs (dict "command" "archive" "suffix" $suffix "args" $args "tenant" $tenant) }}
{{- end }}
{{- end }}
{{- range $run := $runs }}
{{- $job := get $.Values $run.command }}
{{- $isArchive := eq $run.command "archive" }}
{{- /* The shared templates then see this job's own account and resources. */}}
{{- $values := merge (pick $job "resources") (omit $.Values "resources" "serviceAccountName") }}
{{- $_ := set $values "serviceAccountName" (default $.Values.serviceAccountName $job.serviceAccountName) }}
{{- $own := dict "Values" $values "Chart" $.Chart }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- /* A CronJob's name has at most 52 characters. */}}
  name: {{ $fullname | trunc 35 | trimSuffix "-" }}-{{ $run.suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "fleetledger.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $run.command }}
  {{- with $run.tenant }}
  annotations:
    fleetledger/tenant: {{ quote . }}
  {{- end }}
spec:
  schedule: {{ quote $job.schedule }}
  timeZone: {{ quote $job.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: {{ int $job.backoffLimit }}
      # A run that hangs would keep every later one from starting. The next goes on where it ended.
      activeDeadlineSeconds: {{ int $job.activeDeadlineSeconds }}
      template:
        metadata:
          labels:
            {{- include "fleetledger.instanceLabels" $ | nindent 12 }}
            app.kubernetes.io/component: {{ $run.command }}
          {{- with merge (dict) $job.podAnnotations $.Values.migrations.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          {{- include "fleetledger.pod" $own | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: {{ $run.command }}
              {{- include "fleetledger.container" $own | nindent 14 }}
              args: {{ concat (list $run.command) $run.args (list "--to" (default "/files" $job.s3Url)) | toJson }}
              {{- with $job.s3Secret }}
              envFrom:
                - secretRef: {name: {{ quote . }}}
              {{- end }}
              env:
                {{- if $isArchive }}
                {{- include "fleetledger.ownerEnv" $ | nindent 16 }}
                {{- else }}
                {{- include "fleetledger.servingEnv" $ | nindent 16 }}
                {{- end }}
                {{- if $.Values.database.allowFsyncOff }}
                - name: FLEETLEDGER_ALLOW_FSYNC_OFF
                  value: "true"
                {{- end }}
                {{- with $.Values.extraEnv }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                {{- if $job.existingClaim }}
                - {name: files, mountPath: /files}
                {{- end }}
                {{- with $.Values.extraVolumeMounts }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
          volumes:
            - name: tmp
              emptyDir: {}
            {{- with $job.existingClaim }}
            - name: files
              persistentVolumeClaim: {claimName: {{ quote . }}}
            {{- end }}
            {{- with $.Values.extraVolumes }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
{{- end }}
{{- range $command := list "export" "archive" }}
{{- $job := get $.Values $command }}
{{- if $job.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $fullname }}-{{ $command }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "fleetledger.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fleetledger.instanceLabels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $command }}
  # These pods serve nothing, so there is no rule that admits anybody.
  {{- with $job.egress }}
  policyTypes: [Ingress, Egress]
  egress: {{- toYaml . | nindent 4 }}
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- end }}
{{- end }}
