apiVersion: apps/v1
kind: Deployment
metadata:
  name: queuelens
spec:
  replicas: 1 # more need sticky sessions at the ingress, for uploads and downloads
  template:
    spec:
      serviceAccountName: queuelens
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true # the image names its own user; OpenShift refuses one that is fixed here
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: queuelens
          image: queuelens
          args: [serve, --host, 0.0.0.0]
          envFrom:
            - secretRef:
                name: queuelens # the login settings: see docs/deployment.md
          ports:
            - name: http
              containerPort: 8501
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10 # the analysis of a large cluster shares the interpreter
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
