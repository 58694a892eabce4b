apiVersion: v2
name: sup
description: Publishes an organisation's users, groups and SSH keys to every node of a cluster
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
