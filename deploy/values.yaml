image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# The https:// address that viewers open, with no path.
url: ""

# A Secret that you make, whose keys become environment variables: QUEUELENS_OIDC_CLIENT_SECRET and
# QUEUELENS_COOKIE_SECRET; QUEUELENS_METRICS_TOKEN for /metrics; QUEUELENS_HISTORY for a PostgreSQL URL.
existingSecret: queuelens

login:
  issuer: ""
  clientId: ""
  # Operators, who see everything. One of the two lists is required.
  allowedGroups: []
  allowedDomains: []
  groupsClaim: groups
  extraScopes: []
  # Such as select_account. By default none is sent.
  prompt: ""
  # The API takes the provider's tokens that are meant for clientId, or for one of these.
  extraAudiences: []

# Lets anyone else who can sign in see the namespaces in which the cluster lets them list pods.
tenants:
  enabled: false
  # These three must equal the API server's own OIDC settings.
  usernameClaim: email
  usernamePrefix: ""
  groupsPrefix: ""

# Tokens for the API. Each is one key of a Secret that you make, and has at least 32 characters and no comma.
bots:
  # These see everything: [{secret: on-call-bot, key: token}]
  operators: []
  # These see what the cluster lets that user see, and need tenants.enabled:
  # [{user: "system:serviceaccount:llm:chat-bot", secret: llm-bot, key: token}]
  tenants: []

history:
  # memory (lost on a restart), volume (SQLite, one replica), postgresql (its URL is in the Secret) or "off".
  store: volume
  volume:
    size: 2Gi
    # The default is the cluster's default class.
    storageClassName: ""

# More than one needs sticky sessions at the ingress, and a history that is not on a volume.
replicas: 1

# Further ConfigMaps that hold a scheduler's settings. `queuelens doctor` names them.
extraConfigMaps: []

# Other clusters, in place of the one that queuelens runs in: see docs/clusters.md. Give both or neither.
clusters:
  # A Secret that you make, with a kubeconfig under the key `kubeconfig`. Its other keys are files beside that one.
  kubeconfigSecret: ""
  # The contexts of that kubeconfig to show. Each is its cluster's name in addresses and metrics.
  contexts: []

# Further arguments of `queuelens serve`, and what they need.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

ingress:
  enabled: false
  className: ""
  # The default is the ingress controller's own certificate.
  tlsSecretName: ""
  annotations: {}

networkPolicy:
  enabled: true
  # The namespaces of the ingress controller and of Prometheus.
  namespaceSelector:
    matchLabels:
      queuelens/access: "true"
  # Of the API server and the identity provider. PostgreSQL's 5432 is added when it holds the history.
  egressPorts: [443, 6443]

# These need the Prometheus Operator and Grafana's dashboard sidecar. `labels` are those that they select by.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where people can read docs/runbooks.md, such as in your copy of the repository.
  runbookUrl: docs/runbooks.md
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 4Gi}
nodeSelector: {}
tolerations: []
