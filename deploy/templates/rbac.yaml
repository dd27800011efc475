apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "queuelens.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "queuelens.clusterName" . }}
rules:
  {{- range .Files.Get "rbac.yaml" | splitList "\n---\n" }}
  {{- with (fromYaml .).rules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .Values.extraConfigMaps }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ toJson . }}
    verbs: [list, watch]
  {{- end }}
  {{- if .Values.tenants.enabled }}
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "queuelens.clusterName" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "queuelens.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name | quote }}
    namespace: {{ .Release.Namespace | quote }}
