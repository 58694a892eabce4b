apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sup.name" . }}-publisher
  labels: {{- include "sup.labels" (list . "publisher") | nindent 4 }}
data:
  sup.toml: | {{- include "sup.publisherToml" . | trim | nindent 4 }}
  {{- if include "sup.usesNsscache" . }}
  {{- include "sup.refuseSecrets" (list "nsscache" .Values.nsscache) }}
  nsscache.yaml: | {{- dict "nsscache" (omit .Values.nsscache "existingSecret" "fetchInterval") | toYaml | nindent 4 }}
  {{- end }}
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    error_log stderr;
    events { worker_connections 16384; }
    http {
      access_log off;
      server_tokens off;
      sendfile on;
      # A watching node keeps its connection. nginx closes idle ones when it runs short.
      keepalive_timeout 15s;
      keepalive_requests 100000;
      {{- range list "client_body" "proxy" "fastcgi" "uwsgi" "scgi" }}
      {{ . }}_temp_path /tmp/{{ . }};
      {{- end }}
      server {
        listen {{ ternary "[::]:8080 ipv6only=off" "8080" .Values.web.ipv6 }};
        log_not_found off;
        location / { return 404; }
        location = /healthz { return 200; }
        location = /metrics {
          default_type "text/plain; version=0.0.4";
          alias /run/sup/metrics/sup.prom;
        }
        {{- if not .Values.snapshot.s3 }}
        # With its head and its deltas.
        location /snapshot {
          default_type application/octet-stream;
          root /srv/sup;
        }
        {{- end }}
      }
    }
