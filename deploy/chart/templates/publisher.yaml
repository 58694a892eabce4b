{{- $name := include "sup.name" . }}
{{- $publisher := .Values.publisher }}
{{- $interval := $publisher.interval | default .Values.nsscache.fetchInterval | default 60 | int }}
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
        - name: publisher
          image: {{ include "sup.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/libexec/sup/publisher, {{ $interval }}s]
          env: {{ toJson $publisher.env }}
          envFrom: {{ toJson $publisher.envFrom }}
          resources: {{ toJson $publisher.resources }}
          securityContext: {{- include "sup.unprivileged" . | nindent 12 }}
          # A failed run writes metrics too, so this fails only if runs no longer end.
          livenessProbe:
            exec:
              command: [sh, -c, "find /run/sup/metrics -type f -mmin -{{ add 30 (div $interval 30) }} | grep -q ."]
            initialDelaySeconds: 10
            periodSeconds: 60
            timeoutSeconds: 10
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
            {{- if $usesApi }}
            - {name: api, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            {{- end }}
            {{- range $publisher.extraVolumeMounts }}
            - {{ toJson . }}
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
          readinessProbe:
            httpGet: {port: http, path: {{ ternary "/snapshot" "/metrics" (empty .Values.snapshot.s3) }}}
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
