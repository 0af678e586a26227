apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "errand.name" . }}
  labels: {{- include "errand.labels" . | nindent 4 }}
data:
  bot.yaml: {{ .Values.botYaml | toJson }}
