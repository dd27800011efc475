{{- if .Values.ingress.enabled }}
{{- $host := (urlParse .Values.url).hostname | lower }}
{{- /* ingress-nginx's defaults are too small for an uploaded dump, an open page and a login with many groups. */}}
{{- $nginx := dict "proxy-body-size" "200m" "proxy-read-timeout" "3600" "proxy-buffer-size" "16k" "affinity" "cookie" }}
{{- $annotations := deepCopy .Values.ingress.annotations }}
{{- range $name, $value := $nginx }}
{{- $annotations = merge $annotations (dict (print "nginx.ingress.kubernetes.io/" $name) $value) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "queuelens.metadata" . | nindent 2 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .Values.ingress.tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ .Release.Name | quote }}
                port: {name: http}
{{- end }}
