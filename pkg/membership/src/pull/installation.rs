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
use keelson_runtime::server::Server;
use kube::{ResourceExt, api::ObjectMeta};
use serde_json::{Value, json};

use super::{AgentKubeconfig, KUBECONFIG_SECRET, RegisterRequest};
use crate::{
    Error,
    registration::marked,
    server::{delete_by_name, ensure_namespace, get_or_create},
};

const AGENT: &str = "karmada-agent";
const ACCOUNT: &str = "karmada-agent-sa";
const MOUNT: &str = "/etc/kubeconfig";
const METRICS_PORT: u16 = 8080;
const HEALTH_PORT: u16 = 10357;

pub(super) struct Installation<'a> {
    pub(super) member: &'a Server,
    pub(super) namespace: &'a str,
}

impl Installation<'_> {
    pub(super) async fn kubeconfig(&self) -> Result<Option<AgentKubeconfig>, Error> {
        let secret = self.member.namespaced::<Secret>(self.namespace).get(KUBECONFIG_SECRET).await?;
        Ok(secret.as_ref().and_then(AgentKubeconfig::read))
    }

    /// With no kubeconfig, as in a dry run, the write is only reported.
    pub(super) async fn store(&self, kubeconfig: Option<&AgentKubeconfig>) -> Result<(), Error> {
        ensure_namespace(self.member, self.namespace).await?;
        let blank = || Secret { metadata: marked(KUBECONFIG_SECRET), ..Secret::default() };
        let desired = kubeconfig.map_or_else(blank, AgentKubeconfig::secret);
        let secrets = self.member.namespaced(self.namespace);
        let stored = get_or_create(&secrets, &desired).await?;
        let content = |secret: &Secret| secret.data.as_ref()?.get(KUBECONFIG_SECRET).cloned();
        if content(&stored) != content(&desired) {
            secrets.patch_object(&stored, json!({"data": desired.data})).await?;
        }
        Ok(())
    }

    /// A role that exists keeps its rules: an administrator may have narrowed them.
    pub(super) async fn grant(&self) -> Result<(), Error> {
        let account = ServiceAccount { metadata: marked(ACCOUNT), ..Default::default() };
        get_or_create(&self.member.namespaced(self.namespace), &account).await?;
        let any = || vec!["*".to_owned()];
        let rules = Some(vec![
            PolicyRule { verbs: any(), api_groups: Some(any()), resources: Some(any()), ..Default::default() },
            PolicyRule { verbs: vec!["get".into()], non_resource_urls: Some(any()), ..Default::default() },
        ]);
        let role = ClusterRole { metadata: marked(AGENT), rules, aggregation_rule: None };
        get_or_create(&self.member.cluster_scoped(), &role).await?;

        let role_ref = RoleRef { kind: "ClusterRole".into(), name: AGENT.into(), ..Default::default() };
        let desired = ClusterRoleBinding { metadata: marked(AGENT), role_ref, subjects: Some(vec![self.subject()]) };
        let binding = get_or_create(&self.member.cluster_scoped(), &desired).await?;
        let mut subjects = binding.subjects.clone().unwrap_or_default();
        if subjects.contains(&self.subject()) {
            return Ok(());
        }
        subjects.push(self.subject());
        self.set_subjects(&binding, &subjects).await
    }

    /// A Deployment that was made from the same flags is left alone, with any edits that it has had since.
    pub(super) async fn deploy(
        &self,
        request: &RegisterRequest,
        joining: &JoiningCluster,
        has_tunnel: bool,
    ) -> Result<(), Error> {
        let spec = self.spec(request, joining, has_tunnel);
        let fingerprint = digest(spec.to_string().as_bytes());
        let mut metadata = ObjectMeta { name: Some(AGENT.into()), ..ObjectMeta::default() };
        metadata.set_label("app", Some(AGENT));
        metadata.set_label(label::SYSTEM, Some("true"));
        metadata.set_annotation(annotation::FINGERPRINT, Some(&fingerprint));
        let patch = json!({"metadata": metadata, "spec": spec});
        let spec = serde_json::from_value(spec).expect("the spec that is written below fits its type");

        let deployments = self.member.namespaced(self.namespace);
        let stored = get_or_create(&deployments, &Deployment { metadata, spec, status: None }).await?;
        if stored.metadata.annotation(annotation::FINGERPRINT) != Some(&fingerprint) {
            deployments.patch_object(&stored, patch).await?;
        }
        Ok(())
    }

    fn spec(&self, request: &RegisterRequest, joining: &JoiningCluster, has_tunnel: bool) -> Value {
        let flags = [
            ("karmada-kubeconfig", format!("{MOUNT}/{KUBECONFIG_SECRET}")),
            ("karmada-kubeconfig-namespace", self.namespace.into()),
            ("leader-elect-resource-namespace", self.namespace.into()),
            ("cluster-name", request.name.to_string()),
            ("cluster-api-endpoint", joining.api_endpoint.clone()),
            ("proxy-server-address", joining.proxy_url.clone()),
            ("cluster-provider", joining.provider.clone()),
            ("cluster-region", joining.region.clone()),
            ("cluster-zones", joining.zones.join(",")),
            ("controllers", if request.renews { "" } else { "*,-certRotation" }.into()),
            ("report-secrets", if has_tunnel { "None" } else { "" }.into()),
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

    /// The Secret is deleted last, because it tells a later run which hub and cluster name the agent was for.
    pub(super) async fn remove(&self, deployment: &str) -> Result<(), Error> {
        delete_by_name(&self.member.namespaced::<Deployment>(self.namespace), deployment).await?;
        let bindings = self.member.cluster_scoped::<ClusterRoleBinding>();
        let binding = bindings.get(AGENT).await?;
        let subjects = binding.iter().flat_map(|binding| binding.subjects.iter().flatten());
        let (ours, others): (Vec<_>, Vec<_>) = subjects.cloned().partition(|subject| *subject == self.subject());
        if others.is_empty() {
            delete_by_name(&bindings, AGENT).await?;
            delete_by_name(&self.member.cluster_scoped::<ClusterRole>(), AGENT).await?;
        } else if !ours.is_empty()
            && let Some(binding) = binding
        {
            self.set_subjects(&binding, &others).await?;
        }
        delete_by_name(&self.member.namespaced::<ServiceAccount>(self.namespace), ACCOUNT).await?;
        delete_by_name(&self.member.namespaced::<Secret>(self.namespace), KUBECONFIG_SECRET).await
    }

    fn subject(&self) -> Subject {
        let namespace = Some(self.namespace.into());
        Subject { kind: "ServiceAccount".into(), name: ACCOUNT.into(), namespace, api_group: None }
    }

    async fn set_subjects(&self, binding: &ClusterRoleBinding, subjects: &[Subject]) -> Result<(), Error> {
        let patch = json!({"metadata": {"resourceVersion": binding.resource_version()}, "subjects": subjects});
        Ok(self.member.cluster_scoped::<ClusterRoleBinding>().patch_object(binding, patch).await?)
    }
}
