# The console, the API and the metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "errand.name" . }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  selector: {{- include "errand.labels" . | nindent 4 }}
  ports:
    - {name: console, port: 8080, targetPort: console}
