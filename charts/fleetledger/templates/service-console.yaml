{{- if (.Values.console).enabled }}
# Apart from the game servers' Service, so that exposing that one never exposes the console.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fleetledger.fullname" . }}-console
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetledger.labels" . | nindent 4 }}
spec:
  type: ClusterIP
  selector:
    {{- include "fleetledger.serverLabels" . | nindent 4 }}
  ports:
    - name: console
      port: {{ .Values.console.port }}
      targetPort: console
      appProtocol: {{ ternary "http" "https" .Values.tls.allowPlaintext }}
{{- end }}
