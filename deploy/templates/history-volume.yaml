{{- if eq .Values.history.store "volume" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "queuelens.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep # the history outlasts an uninstall
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.history.volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.history.volume.size | quote }}
{{- end }}
