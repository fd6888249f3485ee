{{- if .Values.registry.enabled }}
{{- $name := include "caucus.name" . }}
{{- $values := .Values.registry }}
{{- $part := list . "registry" $values -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
data:
  caucus.toml: {{ toJson .Values.config }}
---
# By this the nodes find each other, which they must do before any is ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-nodes
  labels: {{- include "caucus.labels" $part | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "caucus.labels" $part | nindent 4 }}
  ports:
    - {name: cluster, port: 6222, targetPort: cluster}
    - {name: web, port: 4280, targetPort: web}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
  annotations: {{ toJson $values.service.annotations }}
spec:
  type: {{ $values.service.type }}
  selector: {{- include "caucus.labels" $part | nindent 4 }}
  ports:
    - {name: nats, port: 4222, targetPort: nats}
    - {name: websocket, port: 4223, targetPort: websocket}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
spec:
  serviceName: {{ $name }}-nodes
  replicas: {{ $values.replicas }}
  podManagementPolicy: Parallel # one node alone is never ready
  {{- if eq (toString $values.guardRollouts) "false" }}
  updateStrategy: {type: OnDelete, rollingUpdate: null} # without the policy, a rolling update could stop a second node
  {{- else }}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}} # the defaults, which Helm can remove only if it set them
  {{- end }}
  minReadySeconds: 10 # a replica that is behind shows only some seconds after an election
  selector:
    matchLabels: {{- include "caucus.labels" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- include "caucus.labels" $part | nindent 8 }}
    spec:
      {{- include "caucus.pod" $part | nindent 6 }}
      containers:
        - {{- include "caucus.container" $part | nindent 10 }}
          env:
            - {name: CAUCUS_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          args:
            - serve
            - --config=/etc/caucus/config/caucus.toml
            - --data=/var/lib/caucus
            - --listen=:4222
            - --websocket=:4223
            - --http=:4280
            - --cluster=:6222
            {{- range until (int $values.replicas) }}
            - --routes={{ $name }}-{{ . }}.{{ $name }}-nodes.{{ $.Release.Namespace }}.svc:6222
            {{- end }}
            - --advertise=none
            {{- include "caucus.nodeArgs" $part | nindent 12 }}
          ports:
            - {name: nats, containerPort: 4222}
            - {name: websocket, containerPort: 4223}
            - {name: web, containerPort: 4280}
            - {name: cluster, containerPort: 6222}
          # A node reads its streams before it answers, and a large journal takes time.
          startupProbe:
            httpGet: {scheme: HTTPS, port: web, path: /healthz}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {scheme: HTTPS, port: web, path: /healthz}
            timeoutSeconds: 5
          # It takes 20 s to fail, which outlasts an election.
          readinessProbe:
            httpGet: {scheme: HTTPS, port: web, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 4
          volumeMounts:
            - {name: data, mountPath: /var/lib/caucus}
            - {name: config, mountPath: /etc/caucus/config, readOnly: true}
            {{- include "caucus.nodeMounts" $part | nindent 12 }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- include "caucus.nodeVolumes" $part | nindent 8 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $values.storage }}}}
        {{- with $values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
---
{{ include "caucus.budget" $part }}
{{- end }}
