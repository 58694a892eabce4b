{{- if .Values.hosts.enabled }}
{{- $name := printf "%s-hosts" (include "sup.name" .) }}
{{- $hosts := .Values.hosts }}
{{- $settings := include "sup.nodeToml" (list . "hosts.config" $hosts.config) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "sup.labels" (list . "hosts") | nindent 4 }}
data:
  sup.toml: | {{- trim $settings | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  labels: {{- include "sup.labels" (list . "hosts") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "sup.labels" (list . "hosts") | nindent 6 }}
  # A host serves its cache while its pod is away.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{- include "sup.labels" (list . "hosts") | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $settings | quote }}
    spec:
      # To enter the mount namespace of the host's first process, and to end leavers' processes.
      hostPID: true
      automountServiceAccountToken: false
      {{- include "sup.placement" (list . $hosts) | indent 6 }}
      containers:
        - name: host
          image: {{ include "sup.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/libexec/sup/host, {{ if $hosts.teardown }}teardown{{ else if $hosts.watch }}watch{{ else }}{{ int $hosts.interval }}s{{ end }}]
          {{- $env := $hosts.env }}
          {{- if contains (include "sup.serviceHost" .) $settings }}
          {{- $env = append $env (dict "name" "SUP_SERVICE" "value" (include "sup.serviceHost" .)) }}
          {{- end }}
          env: {{ toJson $env }}
          envFrom: {{ toJson $hosts.envFrom }}
          resources: {{ toJson $hosts.resources }}
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0, readOnlyRootFilesystem: true}
          readinessProbe:
            exec:
              {{- if $hosts.teardown }}
              command: [test, -e, /run/sup/scratch/torn-down]
              {{- else }}
              command: [nsenter, --target, "1", --mount, --, /opt/sup/bin/sup-builder, -q, status]
              {{- end }}
            periodSeconds: 30
            timeoutSeconds: 10
          {{- if and $hosts.watch (not $hosts.teardown) }}
          # Each sync touches it, even one that fails.
          livenessProbe:
            exec:
              command: [sh, -c, "find /proc/1/root/var/lib/sup/sync-mark -mmin -30 | grep -q ."]
            initialDelaySeconds: 600
            periodSeconds: 60
            timeoutSeconds: 10
          {{- end }}
          volumeMounts:
            - {name: chart, mountPath: /run/sup/chart, readOnly: true}
            - {name: scratch, mountPath: /run/sup/scratch}
      volumes:
        - name: chart
          configMap: {name: {{ $name }}}
        - {name: scratch, emptyDir: {}}
{{- end }}
