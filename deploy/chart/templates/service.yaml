apiVersion: v1
kind: Service
metadata:
  name: {{ include "sup.name" . }}
  labels: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  # The last snapshot is served even while the publisher's container cannot start.
  publishNotReadyAddresses: true
  selector: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- if include "sup.serves" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sup.name" . }}-scim
  labels: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
  annotations: {{ toJson .Values.serve.service.annotations }}
spec:
  type: {{ .Values.serve.service.type }}
  # A deactivation must get through whatever ails the pod's other containers.
  publishNotReadyAddresses: true
  selector: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
  ports:
    - {name: scim, port: {{ .Values.serve.service.port }}, targetPort: scim}
{{- end }}
