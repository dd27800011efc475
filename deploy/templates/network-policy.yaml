{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "queuelens.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "queuelens.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {{ toJson .Values.networkPolicy.namespaceSelector }}
      ports:
        - port: http
  egress:
    {{- /* The kustomization's first rule is that for DNS. */}}
    - {{ first (.Files.Get "network-policy.yaml" | fromYaml).spec.egress | toJson }}
    - ports:
        {{- range .Values.networkPolicy.egressPorts }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
        {{- if eq .Values.history.store "postgresql" }}
        - {port: 5432, protocol: TCP}
        {{- end }}
{{- end }}
