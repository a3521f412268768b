image: nginx:1.28
replicas: 3
# Duplicated runs every replica in each cluster. Divided shares them out.
scheduling: Duplicated
# A RolloutStrategy. With none, a change reaches every cluster at once.
strategy: ""
# Environment variables. With any, the chart has a ConfigMap too.
settings: {}
