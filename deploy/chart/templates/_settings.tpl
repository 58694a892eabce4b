{{/* Not empty if SUNK's values give the source. */}}
{{- define "sup.usesNsscache" -}}
{{- if and .Values.nsscache.nsscacheConfig (dig "enabled" true .Values.nsscache) }}yes{{ end -}}
{{- end -}}

{{/* Not empty if it takes pushes. `helm upgrade --reuse-values` from an earlier chart has no `serve`. */}}
{{- define "sup.serves" -}}
{{- if (.Values.serve).enabled }}yes{{ end -}}
{{- end -}}

{{/* What `serve` adds to the source's settings. */}}
{{- define "sup.pushedSource" -}}
{{- $serve := .Values.serve -}}
{{- $given := .Values.config.source | default dict -}}
{{- if or (include "sup.usesNsscache" .) (ne ($given.type | default "scim-push") "scim-push") -}}
  {{- fail "serve.enabled makes pushes the source. Remove config.source.type and nsscache.nsscacheConfig" -}}
{{- end -}}
{{- if $given.listen }}{{ fail "the chart sets config.source.listen. Use serve.service.port" }}{{ end -}}
{{- $_ := required "set serve.token.existingSecret to a Secret with the provider's bearer token" $serve.token.existingSecret -}}
{{- $source := dict "type" "scim-push" "listen" (ternary "[::]:8643" "0.0.0.0:8643" .Values.web.ipv6) "token_file" "/run/sup/push/token" -}}
{{- if $serve.tlsSecret -}}
  {{- $source = merge $source (dict "tls_cert_file" "/run/sup/tls/tls.crt" "tls_key_file" "/run/sup/tls/tls.key") -}}
{{- else if not (or $given.allow_plain_http $given.tls_cert_file) -}}
  {{- fail "set serve.tlsSecret or, behind an Ingress that ends TLS, config.source.allow_plain_http" -}}
{{- end -}}
{{- toJson $source -}}
{{- end -}}

{{- define "sup.sourceSecret" -}}
{{- .Values.existingSecret | default .Values.nsscache.existingSecret | default "" -}}
{{- end -}}

{{/* The keys that say where the snapshot is. Takes the root, and the URL for when S3 is not used. */}}
{{- define "sup.location" -}}
{{- $snapshot := (first .).Values.snapshot -}}
{{- include "sup.refuseSecrets" (list "snapshot" $snapshot) -}}
{{- if and $snapshot.s3 (not $snapshot.s3.url) }}{{ fail "set snapshot.s3.url, as s3://bucket/name" }}{{ end -}}
{{- merge (dict "cluster" $snapshot.cluster) ($snapshot.s3 | default (dict "url" (last .))) | toJson -}}
{{- end -}}

{{- define "sup.publisherToml" -}}
{{- include "sup.refuseSecrets" (list "config" .Values.config) -}}
{{- $target := include "sup.location" (list . "file:///srv/sup/snapshot") | fromJson -}}
{{- $_ := required "set signingKey.existingSecret to a Secret with the file of `sup-builder keygen`" .Values.signingKey.existingSecret -}}
{{- $_ = set $target "signing_key_file" "/run/sup/signing/key" -}}
{{- $own := dict "target" (dict "snapshot" $target) "status" (dict "metrics_file" "/run/sup/metrics/sup.prom") -}}
{{- $source := .Values.config.source | default dict -}}
{{- if include "sup.serves" . -}}
  {{- $_ = set $own "source" (include "sup.pushedSource" . | fromJson) -}}
{{- else if include "sup.usesNsscache" . -}}
  {{- /* What SUNK does on its nodes. */ -}}
  {{- $_ = set $own "node" (dict "ssh_keys" true "sudo" (not (empty .Values.nsscache.sudoGroups))) -}}
{{- else if not $source.type -}}
  {{- fail "set config.source, or nsscache.nsscacheConfig" -}}
{{- else if include "sup.sourceSecret" . -}}
  {{- if and (eq $source.type "scim") (not $source.token_env) (not $source.token_url) -}}
    {{- $_ = set $own "source" (dict "token_file" "/run/sup/source/nsscache-scim-auth-token") -}}
  {{- else if and $source.bind_dn (not $source.bind_password_env) -}}
    {{- $_ = set $own "source" (dict "bind_password_file" "/run/sup/source/nsscache-ldap-password") -}}
  {{- end -}}
{{- end -}}
{{- include "sup.toml" (list list (mergeOverwrite $own (deepCopy .Values.config))) -}}
{{- end -}}

{{/* Takes the root, the name of some nodes' settings among the values, and those settings. */}}
{{- define "sup.nodeToml" -}}
{{- $root := first . -}}
{{- include "sup.refuseSecrets" (rest .) -}}
{{- $url := printf "http://%s:%d/snapshot" (include "sup.serviceHost" $root) (int $root.Values.service.port) -}}
{{- $source := include "sup.location" (list $root $url) | fromJson -}}
{{- if not $root.Values.publicKeys }}{{ fail "set publicKeys to a list with what `sup-builder keygen` printed" }}{{ end -}}
{{- $source = merge $source (dict "type" "snapshot" "public_keys" $root.Values.publicKeys) -}}
{{- include "sup.toml" (list list (mergeOverwrite (dict "source" $source) (deepCopy (last .)))) -}}
{{- end -}}
