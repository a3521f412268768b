apiVersion: v2
name: guard
description: An add-on with a webhook and a Role in kube-system, plus the policy that places it
version: 1.0.0
