apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: queuelens
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: queuelens
  policyTypes: [Ingress, Egress]
  ingress:
    # Label the namespaces of the ingress controller and of Prometheus.
    - from:
        - namespaceSelector:
            matchLabels:
              queuelens/access: "true"
      ports:
        - port: http
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        # OpenShift's DNS pods listen on 5353, and a policy sees the pod's port, not the Service's.
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
    # The API server and the identity provider. Their addresses differ by cluster: add them as `to.ipBlock`.
    - ports:
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}
