apiVersion: v2
name: caucus
description: A secured Caucus registry of three nodes, its HTTP gateways, and Agones fleet managers
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
