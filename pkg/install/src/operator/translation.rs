//! Translates a valid `Karmada` resource into the description of a control plane, with no I/O.

use std::{collections::BTreeMap, time::Duration};

use keelson_api::{
    meta::StringMap,
    operator::{self as api, Components, ETCD_PREFIX, Fragment, Karmada, KarmadaSpec, Program, Settings},
};
use keelson_core::{access::apis::Feature, object::meta::MetaExt};
use serde_json::{Value, json};

use super::validation::{ETCD_FILES, Secrets};
use crate::{
    control_plane::{
        self, AggregatedApis, ControlPlane, Etcd, Exposure, ExternalEtcd, Identity, Image, LocalEtcd, Storage, Workload,
    },
    pki::Authority,
};

pub(super) fn control_plane(
    karmada: &Karmada,
    identity: Identity,
    secrets: &Secrets,
    authority: Option<Authority>,
    manager_image: &str,
) -> ControlPlane {
    let spec = &karmada.spec;
    let components = karmada.spec.components.clone().unwrap_or_default();
    let apis = aggregated_apis(&components);
    let registry =
        spec.private_registry.as_ref().map(|private| private.registry.as_str()).filter(|name| !name.is_empty());
    let in_registry =
        |image: &str| registry.map_or_else(|| image.into(), |registry| control_plane::mirrored(image, registry));
    let official = |name, tag| in_registry(&format!("{}/{name}:{tag}", control_plane::KUBERNETES_REGISTRY));

    let server = components.karmada_api_server.unwrap_or_default();
    let api_server = Workload {
        extra_args: flags(&server.extra_args, &server.feature_gates, &[]),
        volumes: values(&server.extra_volumes),
        mounts: values(&server.extra_volume_mounts),
        sidecars: values(&server.sidecar_containers),
        ..workload(&server.settings, &official("kube-apiserver", control_plane::KUBERNETES_TAG))
    };
    let controllers = components.kube_controller_manager.unwrap_or_default();
    // kube-controller-manager must not be newer than the API server, so it takes that tag, without the image's digest.
    let version = server.settings.image_tag.split('@').next().filter(|tag| !tag.starts_with("sha256:"));
    let version = or_default(version.unwrap_or_default(), control_plane::KUBERNETES_TAG);
    let kube_controller_manager = Workload {
        extra_args: flags(&controllers.extra_args, &controllers.feature_gates, &controllers.controllers),
        ..workload(&controllers.settings, &official("kube-controller-manager", version))
    };
    let controllers = components.karmada_controller_manager;
    let scheduler = components.karmada_scheduler;
    let manager =
        manager(spec, controllers.unwrap_or_default(), scheduler.unwrap_or_default(), &in_registry(manager_image));

    let api::Etcd { local, external } = components.etcd.unwrap_or_default();
    let etcd = match external {
        Some(external) => external_etcd(external, secrets),
        None => local_etcd(local.unwrap_or_default(), &official("etcd", control_plane::ETCD_TAG)),
    };
    let networking = spec.host_cluster.as_ref().and_then(|host| host.networking.clone()).unwrap_or_default();
    let days = spec.custom_certificate.as_ref().and_then(|custom| custom.leaf_cert_validity_days).unwrap_or(365);
    ControlPlane {
        identity,
        dns_domain: or_default(&networking.dns_domain, control_plane::DNS_DOMAIN).into(),
        etcd,
        etcd_prefix: karmada.metadata.annotation(ETCD_PREFIX).unwrap_or(control_plane::ETCD_PREFIX).into(),
        api_server,
        kube_controller_manager,
        manager,
        apis,
        exposure: Exposure {
            service_type: or_default(&server.service_type, "ClusterIP").into(),
            load_balancer_class: if server.service_type == "LoadBalancer" { server.load_balancer_class } else { None },
            annotations: server.service_annotations,
            names: server.cert_sans,
            ..Exposure::default()
        },
        service_subnet: or_default(&server.service_subnet, control_plane::SERVICE_SUBNET).into(),
        authority,
        certificate_life: Duration::from_secs(days.unsigned_abs() * 24 * 60 * 60),
    }
}

/// As with Karmada's operator, search runs only if its component is named. No replicas turn a component off.
fn aggregated_apis(components: &Components) -> AggregatedApis {
    let wanted = |program: &Option<Program>| program.as_ref().map(|program| program.settings.replicas != Some(0));
    let proxy = wanted(&components.karmada_aggregated_api_server);
    let search = wanted(&components.karmada_search);
    let metrics = wanted(&components.karmada_metrics_adapter);
    let choices = [
        (Feature::Proxy, proxy.unwrap_or(true)),
        (Feature::Search, search.unwrap_or(false)),
        (Feature::Metrics, metrics.or(proxy).unwrap_or(true)),
    ];
    AggregatedApis {
        features: choices.into_iter().filter(|(_, is_on)| *is_on).map(|(feature, _)| feature).collect(),
        is_requested: [proxy, search, metrics].contains(&Some(true)),
    }
}

/// A message for each part of the spec that Keelson doesn't act on.
pub(super) fn unsupported(spec: &KarmadaSpec) -> Vec<String> {
    const LACKING: &str = "Keelson has no such component, so none is installed";
    const IN_MANAGER: &str = "the manager serves this API, without these extraArgs and featureGates";
    let Components { karmada_scheduler: scheduler, karmada_controller_manager: manager, .. } =
        &spec.components.clone().unwrap_or_default();
    let has =
        |part: fn(&Components) -> &Option<Program>| spec.components.as_ref().is_some_and(|all| part(all).is_some());
    let is_tuned = |part: fn(&Components) -> &Option<Program>| {
        let program = spec.components.as_ref().and_then(|all| part(all).as_ref());
        program.is_some_and(|program| !program.extra_args.is_empty() || !program.feature_gates.is_empty())
    };
    let cases = [
        (has(|all| &all.karmada_descheduler), "components.karmadaDescheduler", LACKING),
        (is_tuned(|all| &all.karmada_search), "components.karmadaSearch", IN_MANAGER),
        (is_tuned(|all| &all.karmada_metrics_adapter), "components.karmadaMetricsAdapter", IN_MANAGER),
        (is_tuned(|all| &all.karmada_aggregated_api_server), "components.karmadaAggregatedAPIServer", IN_MANAGER),
        (
            has(|all| &all.karmada_webhook),
            "components.karmadaWebhook",
            "the manager serves admission, without these settings",
        ),
        (
            scheduler.as_ref().is_some_and(|scheduler| scheduler.settings != Settings::default()),
            "components.karmadaScheduler",
            "the manager schedules, and takes only its extraArgs and featureGates",
        ),
        (
            manager
                .as_ref()
                .is_some_and(|manager| control_plane::is_karmadas_image(&manager.settings.image_repository)),
            "components.karmadaControllerManager.imageRepository",
            "that image is Karmada's, so Keelson's runs in its place",
        ),
        (spec.crd_tarball.is_some(), "crdTarball", "the manager installs its own CRDs"),
    ];
    cases.into_iter().filter(|(holds, ..)| *holds).map(|(_, path, what)| format!("spec.{path}: {what}")).collect()
}

/// An image's repository, and its tag if it has one. A digest goes with the tag.
pub(super) fn split_image(image: &str) -> (&str, &str) {
    let name_start = image.rfind('/').unwrap_or_default();
    let end = image[name_start..].find([':', '@']).map_or(image.len(), |end| name_start + end);
    (&image[..end], image[end..].trim_start_matches([':', '@']))
}

fn manager(spec: &KarmadaSpec, mut manager: Program, scheduler: Program, default_image: &str) -> Workload {
    if control_plane::is_karmadas_image(&manager.settings.image_repository) {
        manager.settings.image_repository.clear();
        manager.settings.image_tag.clear();
    }
    let gates = spec.feature_gates.clone().into_iter().chain(scheduler.feature_gates).chain(manager.feature_gates);
    let args = scheduler.extra_args.into_iter().chain(manager.extra_args);
    let extra_args = flags(&args.collect(), &gates.collect(), &manager.controllers);
    Workload { extra_args, ..workload(&manager.settings, default_image) }
}

fn local_etcd(etcd: api::LocalEtcd, default_image: &str) -> Etcd {
    let volume = etcd.volume_data.unwrap_or_default();
    let storage = match (volume.volume_claim, volume.host_path) {
        (Some(claim), _) => Storage::ClaimTemplate(claim.to_value()),
        (_, Some(path)) => Storage::HostPath(path.to_value()),
        _ => Storage::EmptyDir(volume.empty_dir.unwrap_or_default().to_value()),
    };
    let names = [etcd.server_cert_sans, etcd.peer_cert_sans].concat();
    Etcd::Local(Box::new(LocalEtcd { workload: workload(&etcd.settings, default_image), storage, names }))
}

fn external_etcd(etcd: api::ExternalEtcd, secrets: &Secrets) -> Etcd {
    let secret = etcd.secret_ref.unwrap_or_default().name;
    let mut credentials = secrets.get(&secret).cloned().unwrap_or_default();
    credentials.retain(|name, _| ETCD_FILES.contains(&name.as_str()));
    let endpoints = etcd.endpoints.iter().map(|url| url.trim_end_matches('/').into()).collect();
    Etcd::External(ExternalEtcd { endpoints, credentials, secret: Some(secret) })
}

fn workload(settings: &Settings, default_image: &str) -> Workload {
    let (default_repository, default_tag) = split_image(default_image);
    let (repository, own_tag) = split_image(or_default(&settings.image_repository, default_repository));
    let name = match or_default(&settings.image_tag, or_default(own_tag, default_tag)) {
        "" => repository.into(),
        digest if digest.starts_with("sha256:") => format!("{repository}@{digest}"),
        tag => format!("{repository}:{tag}"),
    };
    Workload {
        image: Image {
            name,
            pull_policy: or_default(&settings.image_pull_policy, "IfNotPresent").into(),
            ..Image::default()
        },
        replicas: settings.replicas.and_then(|replicas| replicas.try_into().ok()).unwrap_or(1),
        priority_class: settings.priority_class_name.as_deref().unwrap_or(control_plane::PRIORITY_CLASS).into(),
        labels: settings.labels.clone(),
        annotations: settings.annotations.clone(),
        resources: settings.resources.as_ref().map(Fragment::to_value).filter(|resources| *resources != json!({})),
        affinity: settings.affinity.as_ref().map(Fragment::to_value),
        tolerations: values(&settings.tolerations),
        disruption_budget: settings.pod_disruption_budget_config.as_ref().map(Fragment::to_value),
        ..Workload::default()
    }
}

fn flags(extra: &StringMap, gates: &BTreeMap<String, bool>, controllers: &[String]) -> Vec<String> {
    let gates: Vec<_> = gates.iter().map(|(gate, is_on)| format!("{gate}={is_on}")).collect();
    let lists = [("feature-gates", gates.join(",")), ("controllers", controllers.join(","))];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(flag, list)| format!("--{flag}={list}"));
    lists.chain(extra.iter().map(|(flag, value)| format!("--{}={value}", flag.trim_start_matches('-')))).collect()
}

fn values(fragments: &[Fragment]) -> Vec<Value> {
    fragments.iter().map(Fragment::to_value).collect()
}

fn or_default<'a>(given: &'a str, default: &'a str) -> &'a str {
    if given.is_empty() { default } else { given }
}
