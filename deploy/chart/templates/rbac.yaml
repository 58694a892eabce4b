{{- $name := include "sup.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- $target := dig "target" "kubernetes" false .Values.config }}
{{- if and .Values.rbac.create $target }}
{{- $role := printf "%s-%s" .Release.Namespace $name }}
{{- $namespace := $target.parameters_namespace | default .Release.Namespace }}
{{- $kinds := list "Role" }}
{{- if ne (toString $target.policies) "false" }}
{{- $kinds = append $kinds "ClusterRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, create, update]
  # The API server asks this of whoever writes a policy with ConfigMaps as parameters. The star is
  # no wildcard here, so it opens no real ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["*"]
    verbs: [get]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]
{{- range $kinds }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $role }}
  {{- if eq . "Role" }}
  namespace: {{ quote $namespace }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
