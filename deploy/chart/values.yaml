image:
  # Required: where you pushed the build of deploy/Containerfile.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The publisher's sup.toml, as YAML. Its `access` and `node` are the defaults of all nodes.
config: {}

# The values of SUNK's slurm chart, in place of `config.source`. `config` overrides them.
nsscache: {}

# A Secret with nsscache-scim-auth-token or nsscache-ldap-password. Every key of it becomes a file
# in /run/sup/source. By default nsscache.existingSecret.
existingSecret: ""

signingKey:
  # Required: a Secret with the file that `sup-builder keygen` wrote.
  existingSecret: ""
  key: signing-key

# Required: what `sup-builder keygen` printed. Nodes accept each of these.
publicKeys: []

snapshot:
  cluster: default
  # With `url: s3://bucket/name`, the snapshot goes there and the chart does not serve it. Other
  # keys, such as endpoint and region, go to publisher and nodes alike.
  s3: {}

publisher:
  # Syncs as soon as the source has news, in place of every `interval`.
  watch: false
  # Seconds between syncs. By default nsscache.fetchInterval, or 60.
  interval: null
  persistence:
    existingClaim: ""
    storageClass: ""
    size: 2Gi
  # For AWS_ACCESS_KEY_ID, proxies and the like.
  env: []
  envFrom: []
  extraVolumes: []
  extraVolumeMounts: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Takes SCIM pushes as the source, beside the publisher and on its volume.
serve:
  enabled: false
  token:
    # Required: a Secret with the bearer token that the provider is to send.
    existingSecret: ""
    key: token
  # A Secret with tls.crt and tls.key. Behind an Ingress that ends TLS, set
  # config.source.allow_plain_http in its place.
  tlsSecret: ""
  # RELEASE-scim, which is apart from the snapshot's so that only pushes need be exposed.
  service:
    type: ClusterIP
    port: 8643
    annotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}

# nginx, beside the publisher. It serves /snapshot and /metrics.
web:
  # SUP's image by default.
  image: ""
  ipv6: false
  resources:
    requests: {cpu: 10m, memory: 32Mi}

service:
  type: ClusterIP
  port: 80
  annotations: {}

serviceAccount:
  annotations: {}

rbac:
  # Grants what `config.target.kubernetes` needs, and nothing without that.
  create: true

# A privileged DaemonSet that gives the users to the hosts themselves.
hosts:
  enabled: false
  # Undoes it all. Roll this out before you disable the DaemonSet.
  teardown: false
  # Syncs as soon as there is a new snapshot, in place of every `interval`.
  watch: false
  interval: 30
  # A host's sup.toml, over the chart's.
  config: {}
  env: []
  envFrom: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# For each name, a ConfigMap RELEASE-NAME for sidecars, with these settings over the chart's.
pods:
  login: {}
  compute: {}
