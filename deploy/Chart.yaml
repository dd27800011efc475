# This folder is both the Helm chart and the kustomization, so that they share rbac.yaml and alerts.yaml.
apiVersion: v2
name: queuelens
description: Why is my job pending? Quota, NUMA and gang diagnosis for Kueue, Volcano and scheduler-plugins.
type: application
version: 0.1.0
appVersion: 0.1.0
