{{- range $kind, $settings := .Values.pods }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sup.name" $ }}-{{ $kind }}
  labels: {{- include "sup.labels" (list $ "pods") | nindent 4 }}
data:
  sup.toml: | {{- include "sup.nodeToml" (list $ (print "pods." $kind) $settings) | trim | nindent 4 }}
{{- end }}
