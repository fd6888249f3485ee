{{- range $manager := .Values.agones.managers }}
{{- $name := include "caucus.managerName" (list $ .) }}
{{- $values := $.Values.agones }}
{{- $part := list $ $name $values }}

{{- /* The manager could learn of a wrong port name only by taking a server. */}}
{{- range ternary .fleets list (not (empty .portName)) }}
{{- with lookup "agones.dev/v1" "Fleet" $manager.namespace .name }}
{{- $ports := list }}
{{- range .spec.template.spec.ports }}
{{- $ports = concat $ports (list .name) (ternary (list (print .name "-tcp") (print .name "-udp")) list (eq (toString .protocol) "TCPUDP")) }}
{{- end }}
{{- if not (has $manager.portName $ports) }}
{{- fail (printf "Fleet %s has no port named %q, only %v" .metadata.name $manager.portName $ports) }}
{{- end }}
{{- end }}
{{- end }}
{{- $role := printf "%s.%s" $name $.Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
---
# To see how its servers end, and to stop one.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote .namespace }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
rules:
  - {apiGroups: [agones.dev], resources: [gameservers], verbs: [list, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote .namespace }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
spec:
  selector: {{- include "caucus.labels" $part | nindent 4 }}
  ports:
    - {name: webhook, port: 8000, targetPort: webhook}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "caucus.labels" $part | nindent 6 }}
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote $values.systemNamespace }}}}}]
      ports: [{port: webhook}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate} # the autoscalers' calls must all reach the one that allocates
  selector:
    matchLabels: {{- include "caucus.labels" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- include "caucus.labels" $part | nindent 8 }}
    spec:
      {{- include "caucus.pod" $part | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - {{- include "caucus.container" $part | nindent 10 }}
          env:
            - {name: CAUCUS_AGONES_TOKEN, valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: token}}}
          args:
            - fleet
            - agones
            - --datacenter={{ .datacenter }}
            - {{ printf "--nats=%s" (include "caucus.registryAddress" $) | quote }}
            - --creds=/etc/caucus/fleet/fleet.jwt
            - --ca=/etc/caucus/fleet/ca.pem
            - --namespace={{ .namespace }}
            - --webhook=:8000
            - --service-account=/etc/caucus/kubernetes
            - --dir=/var/lib/caucus-fleet
            - --log-json
            - {{ printf "--allocator=%s" $values.allocator | quote }}
            - --allocator-cert=/etc/caucus/fleet/client.crt
            - --allocator-key=/etc/caucus/fleet/client.key
            {{- with $values.allocatorName }}
            - --allocator-ca=/etc/caucus/fleet/allocator.crt
            - --allocator-name={{ . }}
            {{- else }}
            - --allocator-pin=/etc/caucus/fleet/allocator.crt
            {{- end }}
            {{- range .fleets }}
            - {{ printf "--fleet=%s=%s" .version .name | quote }}
            {{- end }}
            {{- with .kind }}
            - --kind={{ . }}
            {{- end }}
            {{- with .portName }}
            - --port-name={{ . }}
            {{- end }}
            {{- if .rosterKeysSecret }}
            - --roster-keys=/etc/caucus/roster-keys
            {{- end }}
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: 8000}
          livenessProbe:
            tcpSocket: {port: webhook}
          readinessProbe:
            tcpSocket: {port: webhook}
            periodSeconds: 2
          volumeMounts:
            - {name: fleet, mountPath: /etc/caucus/fleet, readOnly: true}
            - {name: kubernetes, mountPath: /etc/caucus/kubernetes, readOnly: true}
            - {name: matches, mountPath: /var/lib/caucus-fleet}
            {{- if .rosterKeysSecret }}
            - {name: roster-keys, mountPath: /etc/caucus/roster-keys, readOnly: true}
            {{- end }}
      volumes:
        - {name: fleet, secret: {secretName: {{ quote .secret }}, defaultMode: 0440}}
        - name: kubernetes
          projected:
            sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]
        - {name: matches, {{ with .claim }}persistentVolumeClaim: {claimName: {{ quote . }}}{{ else }}emptyDir: {}{{ end }}}
        {{- with .rosterKeysSecret }}
        - {name: roster-keys, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
{{- end }}
