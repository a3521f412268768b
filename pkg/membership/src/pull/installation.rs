//! The agent's objects in its member, under the names that `karmadactl` gives them.

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Secret, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, RoleRef, Subject},
};
use keelson_api::keys::{annotation, label};
use keelson_core::{
    cluster::registration::JoiningCluster,
    object::{meta::MetaExt, names::digest},
};
use kube::{ResourceExt, api::ObjectMeta};
use serde_json::{Value, json};

use super::{AgentKubeconfig, KUBECONFIG_SECRET, RegisterRequest};
use crate::{
    Error,
    registration::marked,
    server::{Kind, Objects, Server},
};

const AGENT: &str = "karmada-agent";
const ACCOUNT: &str = "karmada-agent-sa";
const MOUNT: &str = "/etc/kubeconfig";
const METRICS_PORT: u16 = 8080;
const HEALTH_PORT: u16 = 10357;

pub(super) struct Installation<'a> {
    pub(super) member: &'a Server<'a>,
    pub(super) namespace: &'a str,
}

impl Installation<'_> {
    pub(super) async fn kubeconfig(&self) -> Result<Option<AgentKubeconfig>, Error> {
        let secret = self.member.within::<Secret>(self.namespace).get(KUBECONFIG_SECRET).await?;
        Ok(secret.as_ref().and_then(AgentKubeconfig::read))
    }

    /// With no kubeconfig, as in a dry run, the write is only reported.
    pub(super) async fn store(&self, kubeconfig: Option<&AgentKubeconfig>) -> Result<(), Error> {
        self.member.ensure_namespace(self.namespace).await?;
        let blank = || Secret { metadata: marked(KUBECONFIG_SECRET), ..Secret::default() };
        let (secrets, desired) = (self.member.within(self.namespace), kubeconfig.map_or_else(blank, |it| it.secret()));
        let stored: Secret = secrets.ensure(desired.clone()).await?;
        let content = |secret: &Secret| secret.data.as_ref()?.get(KUBECONFIG_SECRET).cloned();
        if content(&stored) != content(&desired) {
            secrets.patch(&stored, json!({"data": desired.data})).await?;
        }
        Ok(())
    }

    /// A role that exists keeps its rules: an administrator may have narrowed them.
    pub(super) async fn grant(&self) -> Result<(), Error> {
        let account = ServiceAccount { metadata: marked(ACCOUNT), ..Default::default() };
        self.member.within(self.namespace).ensure(account).await?;
        let any = || vec!["*".to_owned()];
        let rules = Some(vec![
            PolicyRule { verbs: any(), api_groups: Some(any()), resources: Some(any()), ..Default::default() },
            PolicyRule { verbs: vec!["get".into()], non_resource_urls: Some(any()), ..Default::default() },
        ]);
        self.member.all().ensure(ClusterRole { metadata: marked(AGENT), rules, aggregation_rule: None }).await?;

        let role_ref = RoleRef { kind: "ClusterRole".into(), name: AGENT.into(), ..Default::default() };
        let desired = ClusterRoleBinding { metadata: marked(AGENT), role_ref, subjects: Some(vec![self.subject()]) };
        let binding = self.member.all().ensure(desired).await?;
        let mut subjects = binding.subjects.clone().unwrap_or_default();
        if subjects.contains(&self.subject()) {
            return Ok(());
        }
        subjects.push(self.subject());
        self.rebind(&binding, &subjects).await
    }

    /// A Deployment that was made from the same flags is left alone, with any edits that it has had since.
    pub(super) async fn deploy(&self, request: &RegisterRequest, applicant: &JoiningCluster) -> Result<(), Error> {
        let spec = self.spec(request, applicant);
        let fingerprint = digest(spec.to_string().as_bytes());
        let mut metadata = ObjectMeta { name: Some(AGENT.into()), ..ObjectMeta::default() };
        metadata.set_label("app", Some(AGENT));
        metadata.set_label(label::SYSTEM, Some("true"));
        metadata.set_annotation(annotation::FINGERPRINT, Some(&fingerprint));
        let patch = json!({"metadata": metadata, "spec": spec});
        let spec = serde_json::from_value(spec).expect("the spec that is written below fits its type");

        let deployments = self.member.within(self.namespace);
        let stored = deployments.ensure(Deployment { metadata, spec, status: None }).await?;
        if stored.metadata.annotation(annotation::FINGERPRINT) != Some(&fingerprint) {
            deployments.patch(&stored, patch).await?;
        }
        Ok(())
    }

    fn spec(&self, request: &RegisterRequest, applicant: &JoiningCluster) -> Value {
        let flags = [
            ("karmada-kubeconfig", format!("{MOUNT}/{KUBECONFIG_SECRET}")),
            ("karmada-kubeconfig-namespace", self.namespace.into()),
            ("leader-elect-resource-namespace", self.namespace.into()),
            ("cluster-name", request.name.to_string()),
            ("cluster-api-endpoint", applicant.api_endpoint.clone()),
            ("proxy-server-address", applicant.proxy_url.clone()),
            ("cluster-provider", applicant.provider.clone()),
            ("cluster-region", applicant.region.clone()),
            ("cluster-zones", applicant.zones.join(",")),
            ("controllers", if request.renews { "" } else { "*,-certRotation" }.into()),
            ("metrics-bind-address", format!(":{METRICS_PORT}")),
            ("health-probe-bind-address", format!(":{HEALTH_PORT}")),
        ];
        let given = flags.iter().filter(|(_, value)| !value.is_empty());
        let container = json!({
            "name": AGENT,
            "image": request.image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["keelson", "agent"],
            "args": given.map(|(flag, value)| format!("--{flag}={value}")).collect::<Vec<_>>(),
            "ports": [{"name": "metrics", "containerPort": METRICS_PORT}],
            "livenessProbe": {"httpGet": {"path": "/healthz", "port": HEALTH_PORT}},
            "volumeMounts": [{"name": "kubeconfig", "mountPath": MOUNT, "readOnly": true}],
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true,
                "runAsNonRoot": true,
                "runAsUser": 65532,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        let tolerate = |role: &str| json!({"key": format!("node-role.kubernetes.io/{role}"), "operator": "Exists"});
        let pod = json!({
            "serviceAccountName": ACCOUNT,
            "containers": [container],
            "volumes": [{"name": "kubeconfig", "secret": {"secretName": KUBECONFIG_SECRET}}],
            "tolerations": [tolerate("control-plane"), tolerate("master")],
        });
        json!({
            "replicas": request.replicas,
            "selector": {"matchLabels": {"app": AGENT}},
            "template": {"metadata": {"labels": {"app": AGENT}}, "spec": pod},
        })
    }

    /// The Secret goes last: it tells a later run which hub and name all this is for.
    pub(super) async fn remove(&self, deployment: &str) -> Result<(), Error> {
        delete(&self.member.within::<Deployment>(self.namespace), deployment).await?;
        let bindings = self.member.all::<ClusterRoleBinding>();
        let binding = bindings.get(AGENT).await?;
        let subjects = binding.iter().flat_map(|binding| binding.subjects.iter().flatten());
        let (ours, others): (Vec<_>, Vec<_>) = subjects.cloned().partition(|subject| *subject == self.subject());
        if others.is_empty() {
            delete(&bindings, AGENT).await?;
            delete(&self.member.all::<ClusterRole>(), AGENT).await?;
        } else if let Some(binding) = binding.filter(|_| !ours.is_empty()) {
            self.rebind(&binding, &others).await?;
        }
        delete(&self.member.within::<ServiceAccount>(self.namespace), ACCOUNT).await?;
        delete(&self.member.within::<Secret>(self.namespace), KUBECONFIG_SECRET).await
    }

    fn subject(&self) -> Subject {
        let namespace = Some(self.namespace.into());
        Subject { kind: "ServiceAccount".into(), name: ACCOUNT.into(), namespace, api_group: None }
    }

    async fn rebind(&self, binding: &ClusterRoleBinding, subjects: &[Subject]) -> Result<(), Error> {
        let patch = json!({"metadata": {"resourceVersion": binding.resource_version()}, "subjects": subjects});
        self.member.all::<ClusterRoleBinding>().patch(binding, patch).await
    }
}

async fn delete<K: Kind>(objects: &Objects<'_, K>, name: &str) -> Result<(), Error> {
    match objects.get(name).await? {
        Some(object) => objects.delete(&object).await,
        None => Ok(()),
    }
}
