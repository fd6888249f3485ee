{{- if and .Values.registry.enabled (ne (toString .Values.registry.guardRollouts) "false") }}{{/* --reuse-values leaves it unset */}}
{{- $registry := include "caucus.name" . }}
{{- $name := printf "%s.%s.rollout" $registry .Release.Namespace }}
{{- $part := list . "registry" -}}
# A StatefulSet that starts its pods together also replaces them with no regard for the disruption
# budget, or for a lower pod that is down. This refuses such a deletion, and the controller tries again.
#
# Both objects outlast the release. An API server whose last such binding is deleted stops
# watching StatefulSets for good, and would guard no later release. Alone they do nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  paramKind: {apiVersion: apps/v1, kind: StatefulSet}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
  variables:
    # The controller deletes its first pod before it has written the new revision, and has other names in some clusters.
    - name: inRollout
      expression: >-
        params.spec.replicas > 0 && !has(params.metadata.deletionTimestamp) && !has(oldObject.metadata.deletionTimestamp) && (
        request.userInfo.username == 'system:serviceaccount:kube-system:statefulset-controller' ||
        params.status.?observedGeneration.orValue(0) != params.metadata.generation ||
        params.status.?updateRevision.orValue('') != oldObject.metadata.labels[?'controller-revision-hash'].orValue(''))
    - name: ready
      expression: oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    # To be available is to have been ready for minReadySeconds.
    - name: othersAvailable
      expression: >-
        params.status.?availableReplicas.orValue(0) - (variables.ready ? 1 : 0) >=
        (params.status.replicas > params.spec.replicas ? params.status.replicas : params.spec.replicas) - 1
    # A node that runs may be in the quorum without being ready. Not so if none is ready, or its machine is given up.
    - name: down
      expression: >-
        !variables.ready && (
        !oldObject.status.?containerStatuses.orValue([]).exists(c, has(c.state.running)) ||
        params.status.?readyReplicas.orValue(0) == 0 ||
        request.options.?gracePeriodSeconds.orValue(1) == 0)
  validations:
    - expression: "!variables.inRollout || variables.othersAvailable || variables.down"
      message: another Caucus node is not available, so the rollout waits; mend or delete that pod
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "caucus.labels" $part | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef: {name: {{ $registry }}, namespace: {{ .Release.Namespace | quote }}, parameterNotFoundAction: Allow}
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    objectSelector:
      matchLabels: {{- include "caucus.labels" $part | nindent 8 }}
{{- end }}
