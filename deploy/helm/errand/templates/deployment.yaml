{{- $secret := required "set secret to the name of a Secret: see values.yaml" .Values.secret }}
{{- $env := dict "BOT_DATA_DIR" "/data" "BOT_CONFIG" "/etc/errand/bot.yaml" "BOT_LISTEN" ":8080" "SLACK_EVENTS_LISTEN" ":3000" }}
{{- if .Values.external.enabled }}
  {{- $_ := set $env "BOT_EXTERNAL_LISTEN" ":8081" }}
  {{- with .Values.external.host }}{{ $_ := set $env "BOT_EXTERNAL_URL" (printf "https://%s" .) }}{{ end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "errand.name" . }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "errand.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "errand.labels" . | nindent 8 }}
      # The checksum restarts the pods when bot.yaml changes.
      annotations: {{ merge (dict "checksum/bot-yaml" (sha256sum .Values.botYaml)) .Values.podAnnotations | toJson }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: errand
          image: {{ required "set image to the one that you built from the Dockerfile" .Values.image | quote }}
          args: [serve]
          envFrom:
            - secretRef: {name: {{ quote $secret }}}
          env:
            {{- /* By name, so that no pod starts without them: each would make up its own, and lose it. */}}
            {{- range list "DATABASE_URL" "BOT_ADMIN_TOKEN" "BOT_AUDIT_KEY" "BOT_SECRET_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}
            {{- end }}
            {{- range $name, $value := merge $env .Values.env }}
            {{- /* Helm reads a number as a float, which would garble an ID. */}}
            {{- if and (kindIs "float64" $value) (gt (float64 $value) 1e15) }}{{ fail (printf "put env.%s in quotes" $name) }}{{ end }}
            - name: {{ $name }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
          ports:
            - {name: console, containerPort: 8080}
            - {name: external, containerPort: 8081}
            - {name: slack-events, containerPort: 3000}
          # Nothing is served until the migrations have run.
          startupProbe:
            httpGet: {path: /healthz, port: console}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: console}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: console}
            periodSeconds: 5
            timeoutSeconds: 3
          # Time for the Services to stop sending requests.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/errand/bot.yaml, subPath: bot.yaml, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: models, mountPath: /data/models}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "errand.name" . }}}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: models
          {{- with .Values.modelCache.claim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
