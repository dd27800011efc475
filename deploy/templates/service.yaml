apiVersion: v1
kind: Service
metadata:
  {{- include "queuelens.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "queuelens.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
