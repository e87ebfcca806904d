{{- /* Rules that span several values, or deserve a better message than the schema gives. */ -}}
{{- with .Values }}
{{- if not .image.repository }}
{{- fail "Set image.repository. No image is published: build the Dockerfile and push it to your own registry." }}
{{- end }}
{{- if not .database.existingSecret }}
{{- fail "Set database.existingSecret to a Secret that holds the PostgreSQL URL." }}
{{- end }}
{{- if eq (empty .tls.existingSecret) (not .tls.allowPlaintext) }}
{{- fail "Set exactly one of tls.existingSecret and, behind a service mesh, tls.allowPlaintext." }}
{{- end }}
{{- if and .tls.clientCASecret (not .tls.existingSecret) }}
{{- fail "tls.clientCASecret needs tls.existingSecret." }}
{{- end }}
{{- if and .migrations.enabled .migrations.existingSecret (not .migrations.servingRole) }}
{{- fail "migrations.existingSecret needs migrations.servingRole, or the server gets no rights." }}
{{- end }}
{{- range $name, $job := pick . "export" "archive" }}
{{- if and $job.enabled (eq (empty $job.s3Url) (empty $job.existingClaim)) }}
{{- fail (printf "Set exactly one of %s.s3Url and %s.existingClaim, or the files would vanish with the pod." $name $name) }}
{{- end }}
{{- end }}
{{- if and .archive.enabled (not (and .archive.tenants .archive.olderThanDays)) }}
{{- fail "Set archive.tenants and archive.olderThanDays. Nothing is archived unless it is named." }}
{{- end }}
{{- if and .autoscaling.enabled (gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas)) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas." }}
{{- end }}
{{- if ne 3 (len (uniq (list (int .ports.grpc) (int .ports.http) (int .ports.ops)))) }}
{{- fail "ports.grpc, ports.http and ports.ops must differ." }}
{{- end }}
{{- if and (.console).enabled (has (int (.console).port) (list (int .ports.grpc) (int .ports.http) (int .ports.ops))) }}
{{- fail "console.port must differ from the other ports." }}
{{- end }}
{{- end }}
