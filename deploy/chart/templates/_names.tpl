{{/* Short enough for the StatefulSet's revision label. */}}
{{- define "sup.name" -}}
{{- ternary .Release.Name (printf "%s-sup" .Release.Name) (contains "sup" .Release.Name) | trunc 42 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes the root and a component. No version is among them, since selectors cannot change. */}}
{{- define "sup.labels" -}}
app.kubernetes.io/name: sup
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "sup.image" -}}
{{- required "set image.repository to where you pushed the build of deploy/Containerfile" .Values.image.repository -}}
:{{ .Values.image.tag | default .Chart.AppVersion -}}
{{- end -}}

{{- define "sup.serviceHost" -}}
{{ include "sup.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* Takes the root, and `publisher` or `hosts` of the values. */}}
{{- define "sup.placement" -}}
{{- $fields := pick (last .) "priorityClassName" "nodeSelector" "tolerations" "affinity" -}}
{{- $_ := set $fields "imagePullSecrets" (first .).Values.image.pullSecrets -}}
{{- range $key, $value := $fields }}{{ if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}{{ end -}}
{{- end -}}

{{- define "sup.unprivileged" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}
