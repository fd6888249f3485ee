{{/* The name of the registry, and the start of every other. */}}
{{- define "caucus.name" -}}
{{ ternary .Release.Name (printf "%s-caucus" .Release.Name) (contains "caucus" .Release.Name) }}
{{- end }}

{{/* The host by which gateways, managers and Prometheus know the registry. */}}
{{- define "caucus.registryAddress" -}}
{{- if and (not .Values.registryAddress) (or .Values.registry.tlsSecret (not .Values.registry.enabled)) }}
{{- fail "set registryAddress to the registry's HOST:PORT, with a host that is on the certificate that it shows" }}
{{- end }}
{{- .Values.registryAddress | default (printf "%s.%s.svc:4222" (include "caucus.name" .) .Release.Namespace) }}
{{- end }}

{{- define "caucus.managerName" -}}
{{- $root := index . 0 }}{{ $manager := index . 1 }}
{{- list (include "caucus.name" $root) $manager.datacenter $manager.kind | compact | join "-" | lower | replace "_" "-" }}
{{- end }}

{{/* The rest take a list: the root, the component, and for some the component's values. */}}

{{- define "caucus.labels" -}}
app.kubernetes.io/name: caucus
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 | quote }}
{{- end }}

{{- define "caucus.pod" -}}
{{- $root := index . 0 }}{{ $values := index . 2 -}}
automountServiceAccountToken: false
enableServiceLinks: false # they would set variables that start with CAUCUS_
imagePullSecrets: {{ toJson $root.Values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
{{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
  - topologyKey: {{ $key }}
    whenUnsatisfiable: {{ $otherwise }}
    maxSkew: 1
    nodeTaintsPolicy: Honor
    labelSelector:
      matchLabels: {{- include "caucus.labels" $ | nindent 8 }}
{{- end }}
{{- end }}

{{- define "caucus.container" -}}
name: caucus
image: {{ (index . 0).Values.image | quote }}
resources: {{ toJson (index . 2).resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the registry and the gateways have in common: flags, mounts and volumes. */}}

{{- define "caucus.nodeArgs" -}}
- --keys=/etc/caucus/keys
- --watch
- --log-json
{{- if (index . 2).tlsSecret }}
- --tls-cert=/etc/caucus/tls/tls.crt
- --tls-key=/etc/caucus/tls/tls.key
{{- end }}
{{- range (index . 0).Values.origins }}
- {{ printf "--origin=%s" . | quote }}
{{- end }}
{{- range (index . 2).args }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "caucus.nodeMounts" -}}
- {name: keys, mountPath: /etc/caucus/keys, readOnly: true}
{{- if (index . 2).tlsSecret }}
- {name: tls, mountPath: /etc/caucus/tls, readOnly: true}
{{- end }}
{{- end }}

{{- define "caucus.nodeVolumes" -}}
- {name: keys, secret: {secretName: {{ (index . 2).keysSecret | default (index . 0).Values.keysSecret | quote }}, defaultMode: 0440}}
{{- with (index . 2).tlsSecret }}
- {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
{{- end }}
{{- end }}

{{- define "caucus.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "caucus.name" (index . 0) }}-{{ index . 1 }}
  labels: {{- include "caucus.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "caucus.labels" . | nindent 6 }}
{{- end }}
