apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: queuelens
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - network-policy.yaml
labels:
  - pairs:
      app.kubernetes.io/name: queuelens
    includeSelectors: true
images:
  # No image is published: build the Dockerfile, push it, and name it here.
  - name: queuelens
    newName: registry.example.com/queuelens
    newTag: 0.1.0
