{{- define "queuelens.selector" -}}
app.kubernetes.io/name: queuelens
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The name, namespace and labels of a namespaced object. More labels may follow it. */}}
{{- define "queuelens.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "queuelens.selector" . | nindent 2 }}
{{- end }}

{{/* Cluster-wide objects carry the namespace too, so that two releases of one name do not clash. */}}
{{- define "queuelens.clusterName" -}}
{{ printf "%s-%s" .Release.Namespace .Release.Name | quote }}
{{- end }}
