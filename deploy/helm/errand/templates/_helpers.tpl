{{- define "errand.name" -}}
{{ .Release.Name | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "errand.labels" -}}
app.kubernetes.io/name: errand
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
