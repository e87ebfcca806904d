{{- if .Values.migrations.enabled }}
{{- $migrations := .Values.migrations }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "fleetledger.fullname" . }}-migrate
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetledger.labels" . | nindent 4 }}
  annotations:
    # In a rollback it changes nothing, and fails if the older release cannot serve the schema.
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    # A failed Job stays, for its logs.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: {{ $migrations.backoffLimit }}
  activeDeadlineSeconds: {{ int $migrations.activeDeadlineSeconds }}
  template:
    metadata:
      labels:
        {{- include "fleetledger.instanceLabels" . | nindent 8 }}
        app.kubernetes.io/component: migrate
      {{- with $migrations.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "fleetledger.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "fleetledger.container" . | nindent 10 }}
          args: [migrate]
          env:
            {{- include "fleetledger.ownerEnv" . | nindent 12 }}
            {{- with $migrations.waitSeconds }}
            - name: FLEETLEDGER_WAIT_SECONDS
              value: {{ int . | quote }}
            {{- end }}
            {{- with $migrations.pauseSeconds }}
            - name: FLEETLEDGER_PAUSE_SECONDS
              value: {{ int . | quote }}
            {{- end }}
            {{- with $migrations.servingRole }}
            - name: FLEETLEDGER_SERVING_ROLE
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with .Values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
