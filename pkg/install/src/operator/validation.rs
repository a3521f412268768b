//! Validates a `Karmada` resource, with no I/O. Each error names the path of its field.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use keelson_api::{
    meta::StringMap,
    operator::{ApiServer, ETCD_PREFIX, ExternalEtcd, Karmada, KarmadaSpec, LocalEtcd, SecretReference, Settings},
};
use keelson_core::{
    admission::EnabledAdmission,
    object::{meta::MetaExt, syntax},
};

use crate::{
    Error,
    control_plane::{self, Component, Identity},
    pki::{Authority, SecretData},
};

pub(super) const ETCD_FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];
const ETCD: &str = "spec.components.etcd";
const CA: &str = "spec.customCertificate.apiServerCACert";
/// A StatefulSet's name goes into a label, with a hash of up to 11 characters.
const MAX_STATEFUL_SET_NAME: usize = 52;

/// The data of those Secrets that a resource names and that exist.
pub(super) type Secrets = BTreeMap<String, SecretData>;

/// Displays as one line: `path: problem; path: problem`.
#[derive(Debug, Default)]
pub(super) struct FieldErrors(Vec<String>);

impl fmt::Display for FieldErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("; "))
    }
}

pub(super) fn external_etcd(spec: &KarmadaSpec) -> Option<&ExternalEtcd> {
    spec.components.as_ref()?.etcd.as_ref()?.external.as_ref()
}

pub(super) fn authority_reference(spec: &KarmadaSpec) -> Option<&SecretReference> {
    spec.custom_certificate.as_ref()?.api_server_ca_cert.as_ref()
}

pub(super) fn secret_references(spec: &KarmadaSpec) -> impl Iterator<Item = &SecretReference> {
    let all =
        external_etcd(spec).and_then(|etcd| etcd.secret_ref.as_ref()).into_iter().chain(authority_reference(spec));
    all.filter(|secret| syntax::is_dns_subdomain(&secret.name))
}

fn path_of(component: Component) -> &'static str {
    match component {
        Component::Etcd => "spec.components.etcd.local",
        Component::ApiServer => "spec.components.karmadaAPIServer",
        Component::KubeControllerManager => "spec.components.kubeControllerManager",
        Component::Manager => "spec.components.karmadaControllerManager",
    }
}

/// Returns the CA that the resource names, if it names one.
pub(super) fn check(
    karmada: &Karmada,
    identity: &Identity,
    secrets: &Secrets,
    now: Timestamp,
) -> Result<Option<Authority>, FieldErrors> {
    let mut errors = FieldErrors::default();
    let spec = &karmada.spec;
    errors.name(identity);
    if let Some(prefix) = karmada.metadata.annotation(ETCD_PREFIX) {
        errors.check(&format!("metadata.annotations[{ETCD_PREFIX}]"), control_plane::check_etcd_prefix(prefix));
    }
    errors.host(spec);
    errors.components(karmada, identity, secrets);

    let days = spec.custom_certificate.as_ref().and_then(|custom| custom.leaf_cert_validity_days);
    errors.within("spec.customCertificate.leafCertValidityDays", days, 1, control_plane::MAX_CERTIFICATE_DAYS);
    let files = authority_reference(spec)
        .and_then(|reference| errors.secret(CA, reference, &ETCD_FILES[1..], identity, secrets));
    let authority = files.and_then(|files| {
        let read = Authority::read(&files["tls.crt"], &files["tls.key"]);
        errors.check(CA, read.and_then(|authority| authority.check_unexpired(now).map(|()| authority)))
    });
    if errors.0.is_empty() { Ok(authority) } else { Err(errors) }
}

/// Turns an error that only the host could reveal into a field error, if an edit of the resource can fix it.
pub(super) fn as_field_error(error: &Error) -> Option<FieldErrors> {
    let path = match error {
        Error::NameTaken { .. } => "metadata.name".into(),
        Error::Rejected { component, .. } => component.map_or("spec", path_of).into(),
        Error::StorageChanged { .. } => ETCD.into(),
        Error::EtcdPrefixInUse { .. } => {
            let advice = format!("with the annotation {ETCD_PREFIX}");
            return Some(FieldErrors(vec![format!("{ETCD}.external.endpoints: {error} {advice}")]));
        }
        Error::TooFewNodes { .. } | Error::EtcdNodeNotSelected { .. } => format!("{ETCD}.local.volumeData.hostPath"),
        Error::AuthorityDiffers { .. } => CA.into(),
        Error::Request { .. }
        | Error::EraserPending { .. }
        | Error::AuthorityLost { .. }
        | Error::DamagedRootSecret { .. }
        | Error::Pki(_) => return None,
    };
    Some(FieldErrors(vec![format!("{path}: {error}")]))
}

impl FieldErrors {
    pub(super) fn one(path: &str, problem: &str) -> Self {
        Self(vec![format!("{path}: {problem}")])
    }

    fn add(&mut self, path: &str, problem: impl fmt::Display) {
        self.0.push(format!("{path}: {problem}"));
    }

    fn check<T>(&mut self, path: &str, outcome: Result<T, impl fmt::Display>) -> Option<T> {
        outcome.map_err(|problem| self.add(path, problem)).ok()
    }

    /// An empty text stands for the default, and is not checked.
    fn text(&mut self, path: &str, text: &str, check: fn(&str) -> Result<String, &'static str>) {
        if !text.is_empty() {
            self.check(path, check(text));
        }
    }

    fn each(&mut self, path: &str, items: &[String], check: fn(&str) -> Result<String, &'static str>) {
        for (index, item) in items.iter().enumerate() {
            self.check(&format!("{path}[{index}]"), check(item));
        }
    }

    fn one_of(&mut self, path: &str, text: &str, choices: &[&str]) {
        if !text.is_empty() && !choices.contains(&text) {
            self.add(path, format!("expected one of {}", choices.join(", ")));
        }
    }

    fn within(&mut self, path: &str, number: Option<i64>, min: u32, max: u32) {
        if number.is_some_and(|number| number < min.into() || number > max.into()) {
            self.add(path, format!("expected a number from {min} to {max}"));
        }
    }

    fn name(&mut self, identity: &Identity) {
        let set = identity.object(Component::Etcd.suffix());
        if set.len() > MAX_STATEFUL_SET_NAME
            || !syntax::is_dns_label(&set)
            || set.starts_with(|c: char| c.is_ascii_digit())
        {
            let max = MAX_STATEFUL_SET_NAME - (set.len() - identity.name.len());
            self.add("metadata.name", format!("expected up to {max} of a-z, 0-9 and '-', with a letter first"));
        }
    }

    fn host(&mut self, spec: &KarmadaSpec) {
        if let Some(private) = &spec.private_registry {
            self.text("spec.privateRegistry.registry", &private.registry, control_plane::check_image);
        }
        let Some(host) = &spec.host_cluster else { return };
        let domain = host.networking.as_ref().map(|networking| networking.dns_domain.as_str()).unwrap_or_default();
        if !domain.is_empty() && !syntax::is_dns_subdomain(domain) {
            self.add("spec.hostCluster.networking.dnsDomain", "expected a DNS name");
        }
    }

    fn components(&mut self, karmada: &Karmada, identity: &Identity, secrets: &Secrets) {
        let Some(components) = &karmada.spec.components else { return };
        match components.etcd.as_ref().map(|etcd| (&etcd.local, &etcd.external)) {
            Some((Some(_), Some(_))) => self.add(ETCD, format!("{ETCD}.local and {ETCD}.external exclude each other")),
            Some((None, None)) => self.add(ETCD, "expected local or external"),
            Some((Some(local), None)) => self.local_etcd(local),
            Some((None, Some(external))) => self.external_etcd(external, identity, secrets),
            None => {}
        }
        if let Some(server) = &components.karmada_api_server {
            self.api_server(server, karmada.metadata.annotation(ETCD_PREFIX));
        }
        let programs = [
            (path_of(Component::KubeControllerManager), &components.kube_controller_manager),
            (path_of(Component::Manager), &components.karmada_controller_manager),
            ("spec.components.karmadaScheduler", &components.karmada_scheduler),
        ];
        for (path, program) in programs.into_iter().filter_map(|(path, program)| Some((path, program.as_ref()?))) {
            self.settings(path, &program.settings, 0, control_plane::MAX_REPLICAS);
            self.flags(path, &program.extra_args);
        }
    }

    fn local_etcd(&mut self, etcd: &LocalEtcd) {
        let path = path_of(Component::Etcd);
        self.settings(path, &etcd.settings, 1, control_plane::MAX_ETCD_MEMBERS);
        self.each(&format!("{path}.serverCertSANs"), &etcd.server_cert_sans, control_plane::check_certificate_name);
        self.each(&format!("{path}.peerCertSANs"), &etcd.peer_cert_sans, control_plane::check_certificate_name);
        let Some(volume) = &etcd.volume_data else { return };
        if [&volume.volume_claim, &volume.host_path, &volume.empty_dir].into_iter().flatten().count() > 1 {
            self.add(&format!("{path}.volumeData"), "expected only one of volumeClaim, hostPath and emptyDir");
        }
        if let Some(source) = &volume.host_path
            && !source.to_value()["path"].as_str().is_some_and(|path| path.starts_with('/'))
        {
            self.add(&format!("{path}.volumeData.hostPath.path"), "expected an absolute path");
        }
        if let Some(claim) = volume.volume_claim.as_ref().map(|claim| claim.to_value()) {
            let is_map = |value: &serde_json::Value| value.is_null() || value.is_object();
            if !is_map(&claim["metadata"]) || !is_map(&claim["metadata"]["labels"]) {
                self.add(&format!("{path}.volumeData.volumeClaim.metadata"), "expected an object's metadata");
            }
            if claim["spec"]["resources"]["requests"]["storage"].is_null() {
                self.add(
                    &format!("{path}.volumeData.volumeClaim.spec.resources.requests.storage"),
                    "a size is required",
                );
            }
        }
    }

    fn external_etcd(&mut self, etcd: &ExternalEtcd, identity: &Identity, secrets: &Secrets) {
        let path = format!("{ETCD}.external.endpoints");
        if etcd.endpoints.is_empty() {
            self.add(&path, "at least one is required");
        }
        self.each(&path, &etcd.endpoints, control_plane::check_endpoint);
        let reference = etcd.secret_ref.clone().unwrap_or_default();
        self.secret(&format!("{ETCD}.external.secretRef"), &reference, &ETCD_FILES, identity, secrets);
    }

    fn api_server(&mut self, server: &ApiServer, annotated_prefix: Option<&str>) {
        let path = path_of(Component::ApiServer);
        self.settings(path, &server.settings, 0, control_plane::MAX_REPLICAS);
        self.flags(path, &server.extra_args);
        self.one_of(&format!("{path}.serviceType"), &server.service_type, &control_plane::SERVICE_TYPES);
        self.text(&format!("{path}.serviceSubnet"), &server.service_subnet, control_plane::check_subnet);
        self.each(&format!("{path}.certSANs"), &server.cert_sans, control_plane::check_certificate_name);
        for (flag, value) in &server.extra_args {
            let path = format!("{path}.extraArgs[{flag}]");
            match flag.trim_start_matches('-') {
                "etcd-servers" => self.add(&path, format!("set {ETCD}.external instead")),
                "etcd-prefix" if annotated_prefix.is_some_and(|prefix| prefix != value) => {
                    self.add(&path, format!("it differs from the annotation {ETCD_PREFIX}"));
                }
                "etcd-prefix" => drop(self.check(&path, control_plane::check_etcd_prefix(value))),
                _ => {}
            }
        }
    }

    fn settings(&mut self, path: &str, settings: &Settings, min: u32, max: u32) {
        self.text(&format!("{path}.imageRepository"), &settings.image_repository, control_plane::check_image);
        self.text(&format!("{path}.imageTag"), &settings.image_tag, control_plane::check_image);
        self.one_of(&format!("{path}.imagePullPolicy"), &settings.image_pull_policy, &control_plane::PULL_POLICIES);
        self.within(&format!("{path}.replicas"), settings.replicas, min, max);
        if let Some(budget) = &settings.pod_disruption_budget_config
            && !matches!(budget.0.keys().collect::<Vec<_>>()[..], [only] if only == "minAvailable" || only == "maxUnavailable")
        {
            self.add(&format!("{path}.podDisruptionBudgetConfig"), "expected either minAvailable or maxUnavailable");
        }
    }

    fn flags(&mut self, path: &str, flags: &StringMap) {
        for (flag, value) in flags {
            let path = format!("{path}.extraArgs[{flag}]");
            let name = flag.trim_start_matches('-');
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
                self.add(&path, "expected a flag's name");
            } else if name == "enabled-admission" {
                self.check(&path, value.parse::<EnabledAdmission>());
            }
        }
    }

    /// Never looks in another namespace, or whoever may write a resource could read any Secret through it.
    fn secret<'a>(
        &mut self,
        path: &str,
        SecretReference { namespace, name }: &SecretReference,
        keys: &[&str],
        identity: &Identity,
        secrets: &'a Secrets,
    ) -> Option<&'a SecretData> {
        let own = &identity.namespace;
        let Some(files) = secrets.get(name) else {
            match namespace {
                _ if name.is_empty() => self.add(&format!("{path}.name"), "a Secret's name is required"),
                other if !other.is_empty() && other != own => {
                    self.add(
                        &format!("{path}.namespace"),
                        format!("the Secret {name} must be in {own}, and not in {other}"),
                    );
                }
                _ => self.add(&format!("{path}.name"), format!("the Secret {own}/{name} does not exist")),
            }
            return None;
        };
        let missing: Vec<_> = keys.iter().copied().filter(|key| files.get(*key).is_none_or(Vec::is_empty)).collect();
        if !missing.is_empty() {
            self.add(path, format!("the Secret {own}/{name} has no {}", missing.join(" or ")));
        }
        missing.is_empty().then_some(files)
    }
}
