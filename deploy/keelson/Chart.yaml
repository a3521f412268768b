apiVersion: v2
name: keelson
description: Keelson's manager for a hub, or its agent for a member
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
