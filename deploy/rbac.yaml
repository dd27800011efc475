apiVersion: v1
kind: ServiceAccount
metadata:
  name: queuelens
---
# If Helm gave the schedulers' ConfigMaps other names, `queuelens doctor` prints this role with them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens
rules:
  - apiGroups: [""]
    resources:
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - resourcequotas
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [list, watch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [nodeinfo.volcano.sh]
    resources: [numatopologies]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, priorityclasses, workloads]
    verbs: [list, watch]
  - apiGroups: [scheduling.run.ai]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.sigs.k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [elasticquotas, podgroups]
    verbs: [list, watch]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [topology.node.k8s.io]
    resources: [noderesourcetopologies]
    verbs: [list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - cluster-autoscaler-status
      - kueue-manager-config
      - scheduler-config
      - topo-aware-scheduler-config
      - volcano-scheduler-configmap
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens
subjects:
  - kind: ServiceAccount
    name: queuelens
