{{- if and .Values.monitoring.enabled .Values.registry.enabled }}
{{- $name := include "caucus.name" . }}
{{- $values := .Values.monitoring }}
{{- $part := list . "registry" }}
{{- $labels := merge (include "caucus.labels" $part | fromYaml) $values.labels -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  jobLabel: app.kubernetes.io/name # the alerts expect the job "caucus"
  selector:
    matchLabels: {{- include "caucus.labels" $part | nindent 6 }}
  podMetricsEndpoints:
    - port: web
      scheme: https
      interval: 15s
      authorization:
        credentials: {name: {{ quote $values.secret }}, key: viewer.jwt}
      tlsConfig:
        serverName: {{ include "caucus.registryAddress" . | splitList "," | first | splitList "://" | last | splitList ":" | first | quote }}
        ca: {secret: {name: {{ quote $values.secret }}, key: ca.pem}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  groups: {{- (.Files.Get "files/alerts.yml" | fromYaml).groups | toYaml | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ toJson (merge (dict "grafana_dashboard" "1") $labels) }}
data:
  caucus.json: {{ .Files.Get "files/grafana.json" | toJson }}
{{- end }}
