apiVersion: autoscaling.karmada.io/v1alpha1
kind: CronFederatedHPA
metadata: {name: api}
spec:
  scaleTargetRef: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, name: api}
  rules:
    - {name: morning, schedule: "0 8 * * 1-5", timeZone: Europe/Berlin, targetMinReplicas: 4}
    - {name: evening, schedule: "0 20 * * *", timeZone: Europe/Berlin, targetMinReplicas: 2}
