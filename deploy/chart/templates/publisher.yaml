{{- $name := include "sup.name" . }}
{{- $publisher := .Values.publisher }}
{{- $interval := $publisher.interval | default .Values.nsscache.fetchInterval | default 60 | int }}
{{- if $publisher.watch }}{{ $interval = 60 }}{{ end }}
{{- $serves := include "sup.serves" . }}
{{- $sourceSecret := include "sup.sourceSecret" . }}
{{- $usesApi := dig "target" "kubernetes" false .Values.config -}}
# Unlike a Deployment, it starts no pod until the last one is gone, after an eviction too.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-publisher
  labels: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Otherwise a pod that never became ready would block the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "sup.labels" (list . "publisher") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sup.labels" (list . "publisher") | nindent 8 }}
      annotations:
        {{- $checksum := include (print .Template.BasePath "/publisher-config.yaml") . | sha256sum }}
        {{- $own := dict "checksum/config" $checksum "prometheus.io/scrape" "true" "prometheus.io/port" "8080" }}
        {{- mergeOverwrite $own $publisher.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each start would make the cache and the ledger writable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- include "sup.placement" (list . $publisher) | indent 6 }}
      containers:
        {{- /* Both sync, so they have the same settings, secrets and state. */}}
        {{- range compact (list "publisher" (and $serves "serve")) }}
        - name: {{ . }}
          image: {{ include "sup.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          env: {{ toJson $publisher.env }}
          envFrom: {{ toJson $publisher.envFrom }}
          resources: {{ toJson (index $.Values .).resources }}
          securityContext: {{- include "sup.unprivileged" $ | nindent 12 }}
          {{- if eq . "serve" }}
          command: [/usr/libexec/sup/publisher, serve]
          ports:
            - {name: scim, containerPort: 8643}
          # It checks its whole database before it listens.
          startupProbe:
            tcpSocket: {port: scim}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            tcpSocket: {port: scim}
          livenessProbe:
            tcpSocket: {port: scim}
            periodSeconds: 60
            timeoutSeconds: 10
          {{- else }}
          command: [/usr/libexec/sup/publisher, {{ if $publisher.watch }}watch{{ else }}{{ $interval }}s{{ end }}]
          # A failed run writes metrics too, so these fail only if runs do not end.
          {{- if $publisher.watch }}
          readinessProbe:
            exec:
              command: [test, -e, /run/sup/metrics/sup.prom]
          {{- end }}
          livenessProbe:
            exec:
              command: [sh, -c, "find /run/sup/metrics -type f -mmin -{{ add 30 (div $interval 30) }} | grep -q ."]
            initialDelaySeconds: 10
            periodSeconds: 60
            timeoutSeconds: 10
          {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/sup, subPath: sup}
            - {name: data, mountPath: /srv/sup, subPath: public}
            - {name: etc, mountPath: /etc/sup}
            - {name: metrics, mountPath: /run/sup/metrics}
            - {name: chart, mountPath: /run/sup/chart, readOnly: true}
            - {name: signing, mountPath: /run/sup/signing, readOnly: true}
            - {name: publisher-tmp, mountPath: /tmp}
            {{- if $sourceSecret }}
            - {name: source, mountPath: /run/sup/source, readOnly: true}
            {{- end }}
            {{- if $serves }}
            - {name: push, mountPath: /run/sup/push, readOnly: true}
            {{- end }}
            {{- if and $serves $.Values.serve.tlsSecret }}
            - {name: tls, mountPath: /run/sup/tls, readOnly: true}
            {{- end }}
            {{- if $usesApi }}
            - {name: api, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            {{- end }}
            {{- range $publisher.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- end }}
        # It sees no secret and no ledger.
        - name: web
          image: {{ .Values.web.image | default (include "sup.image" .) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [nginx, -e, stderr, -c, /run/sup/chart/nginx.conf]
          ports:
            - {name: http, containerPort: 8080}
          resources: {{ toJson .Values.web.resources }}
          securityContext: {{- include "sup.unprivileged" . | nindent 12 }}
          # Any snapshot will do: an old one is what nodes need while the source is down.
          # With pushes there is none until the provider has sent somebody.
          readinessProbe:
            httpGet: {port: http, path: {{ ternary "/snapshot" "/metrics" (empty (or .Values.snapshot.s3 $serves)) }}}
          livenessProbe:
            httpGet: {port: http, path: /healthz}
            timeoutSeconds: 10
          volumeMounts:
            - {name: data, mountPath: /srv/sup, subPath: public, readOnly: true}
            - {name: metrics, mountPath: /run/sup/metrics, readOnly: true}
            - {name: chart, mountPath: /run/sup/chart, readOnly: true}
            - {name: web-tmp, mountPath: /tmp}
      volumes:
        {{- range list "etc" "metrics" "publisher-tmp" "web-tmp" }}
        - {name: {{ . }}, emptyDir: {}}
        {{- end }}
        - name: chart
          configMap: {name: {{ $name }}-publisher}
        - name: signing
          secret:
            secretName: {{ .Values.signingKey.existingSecret | quote }}
            defaultMode: 0440
            items:
              - {key: {{ .Values.signingKey.key | quote }}, path: key}
        {{- if $sourceSecret }}
        - name: source
          secret: {secretName: {{ quote $sourceSecret }}, defaultMode: 0440}
        {{- end }}
        {{- if $serves }}
        - name: push
          secret:
            secretName: {{ .Values.serve.token.existingSecret | quote }}
            defaultMode: 0440
            items:
              - {key: {{ .Values.serve.token.key | quote }}, path: token}
        {{- with .Values.serve.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- end }}
        {{- if $usesApi }}
        # What Kubernetes would mount by itself, but into one container only.
        - name: api
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI:
                  items:
                    - {path: namespace, fieldRef: {fieldPath: metadata.namespace}}
        {{- end }}
        {{- with $publisher.persistence.existingClaim }}
        - name: data
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
        {{- range $publisher.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  {{- if not $publisher.persistence.existingClaim }}
  # The claim is not Helm's, so it outlives the release, and the next of that name picks it up.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $publisher.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $publisher.persistence.size }}}
  {{- end }}
