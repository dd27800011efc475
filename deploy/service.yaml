apiVersion: v1
kind: Service
metadata:
  name: queuelens
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
