# The image that you built from the Dockerfile, such as registry.example.com/errand:1.0. Required.
image: ""
imagePullSecrets: []

replicas: 2

# The name of a Secret that you made. Required. Each of its keys becomes a variable.
# It must hold DATABASE_URL, BOT_ADMIN_TOKEN, BOT_AUDIT_KEY and BOT_SECRET_KEY,
# besides your model's key and your platform's tokens.
secret: ""

# Variables that are not secret, such as BOT_MODEL: see docs/configuration.md.
env: {}

# The text of bot.yaml: --set-file botYaml=bot.yaml. A ${NAME} in it can name a key of the Secret.
botYaml: ""

# The listener for webhooks and sign-ins. The console and the API are never on it.
external:
  enabled: false
  # Its public host name. With one there is an Ingress, and sign-ins work.
  host: ""
  ingressClass: ""
  tlsSecret: ""
  annotations: {}
  # Also take Slack's Events API there, at /slack/events. Socket Mode does not need it.
  slackEvents: false

# Where the built-in embedding model is kept. Without a claim, each new pod downloads it again.
# Replicas on several nodes need a claim that is ReadWriteMany.
modelCache:
  claim: ""

resources:
  requests: {cpu: 250m, memory: 512Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# For skills, documents or a database's certificate.
volumes: []
volumeMounts: []
