apiVersion: v2
name: sup
description: Publishes an organisation's users, groups and SSH keys to every node of a cluster
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
