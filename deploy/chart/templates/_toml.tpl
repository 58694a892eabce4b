{{/* Takes a table's path and the table. Helm's toToml would write 1000 as 1000.0. */}}
{{- define "sup.toml" -}}
{{- $path := first . -}}
{{- range $key, $value := last . -}}
  {{- if not (or (kindIs "map" $value) (kindIs "invalid" $value)) -}}
    {{- printf "%s = %s\n" (include "sup.tomlKey" $key) (toJson $value) -}}
  {{- end -}}
{{- end -}}
{{- range $key, $value := last . -}}
  {{- if kindIs "map" $value -}}
    {{- $inner := append $path (include "sup.tomlKey" $key) -}}
    {{- printf "[%s]\n" (join "." $inner) -}}
    {{- include "sup.toml" (list $inner $value) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "sup.tomlKey" -}}
{{- ternary . (toJson .) (regexMatch "^[A-Za-z0-9_-]+$" .) -}}
{{- end -}}

{{/* Takes the name and the value of something that is bound for a ConfigMap. */}}
{{- define "sup.refuseSecrets" -}}
{{- $name := first . -}}
{{- $value := last . -}}
{{- if kindIs "map" $value -}}
  {{- range $key, $inner := $value }}{{ include "sup.refuseSecrets" (list (printf "%s.%s" $name $key) $inner) }}{{ end -}}
{{- else if $value -}}
  {{- $isSecret := regexMatch "[._](password|token|secret|secret_access_key|signing_key)$" (lower $name) -}}
  {{- if or $isSecret (regexMatch "://[^/@ ]*:[^/@ ]*@" (toString $value)) -}}
    {{- fail (printf "%s would put a secret in a ConfigMap. Move it to a Secret, and see existingSecret" $name) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
