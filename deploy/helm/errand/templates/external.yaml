{{- $name := printf "%s-external" (include "errand.name" .) }}
{{- $external := .Values.external }}
{{- if $external.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  selector: {{- include "errand.labels" . | nindent 4 }}
  ports:
    - {name: external, port: 8081, targetPort: external}
    {{- if $external.slackEvents }}
    - {name: slack-events, port: 3000, targetPort: slack-events}
    {{- end }}
{{- if $external.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "errand.labels" . | nindent 4 }}
  annotations: {{ toJson $external.annotations }}
spec:
  {{- with $external.ingressClass }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $external.tlsSecret }}
  tls:
    - {hosts: [{{ quote $external.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $external.host }}
      http:
        paths:
          {{- if $external.slackEvents }}
          - {path: /slack/events, pathType: Exact, backend: {service: {name: {{ $name }}, port: {name: slack-events}}}}
          {{- end }}
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {name: external}}}}
{{- end }}
{{- else if or $external.host $external.slackEvents }}
{{- fail "external.host and external.slackEvents need external.enabled=true" }}
{{- end }}
