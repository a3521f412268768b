//! `init --config`: reads a KarmadaInitConfig as the flags that it stands for, so that both are checked alike.

use std::{ffi::OsString, path::Path};

use anyhow::{Context, anyhow, bail, ensure};
use keelson_cli::{output, program};
use keelson_core::object::ObjectExt;
use serde::Deserialize;
use serde_json::Value;

use super::InitArgs;
use crate::{
    cli::{Cli, Command},
    documents::{self, Depth},
};

const API_VERSION: &str = "config.karmada.io/v1alpha1";
const KIND: &str = "KarmadaInitConfig";

/// The fields of `spec` that have a flag to themselves.
const FLAGS: &[(&str, &str)] = &[
    ("certificates.caCertFile", "ca-cert-file"),
    ("certificates.caKeyFile", "ca-key-file"),
    ("certificates.externalDNS", "cert-external-dns"),
    ("certificates.externalIP", "cert-external-ip"),
    ("certificates.validityPeriod", "cert-validity-period"),
    ("components.karmadaAPIServer.advertiseAddress", "karmada-apiserver-advertise-address"),
    ("components.karmadaAPIServer.networking.namespace", "namespace"),
    ("components.karmadaAPIServer.networking.port", "port"),
    ("etcd.external.caFile", "external-etcd-ca-cert-path"),
    ("etcd.external.certFile", "external-etcd-client-cert-path"),
    ("etcd.external.endpoints", "external-etcd-servers"),
    ("etcd.external.keyFile", "external-etcd-client-key-path"),
    ("etcd.external.keyPrefix", "external-etcd-key-prefix"),
    ("etcd.local.dataPath", "etcd-data"),
    ("etcd.local.nodeSelectorLabels", "etcd-node-selector-labels"),
    ("etcd.local.pvcSize", "etcd-pvc-size"),
    ("etcd.local.storageClassesName", "storage-classes-name"),
    ("etcd.local.storageMode", "etcd-storage-mode"),
    ("hostCluster.context", "context"),
    ("hostCluster.domain", "host-cluster-domain"),
    ("hostCluster.kubeconfig", "kubeconfig"),
    ("images.imagePullPolicy", "image-pull-policy"),
    ("images.imagePullSecrets", "image-pull-secrets"),
    ("images.kubeImageMirrorCountry", "kube-image-mirror-country"),
    ("images.kubeImageRegistry", "kube-image-registry"),
    ("images.kubeImageTag", "kube-image-tag"),
    ("images.privateRegistry.registry", "private-image-registry"),
    ("karmadaCRDs", "crds"),
    ("karmadaDataPath", "karmada-data"),
    ("karmadaPKIPath", "karmada-pki"),
    ("waitComponentReadyTimeout", "wait-component-ready-timeout"),
];

/// Where each component's settings are, and the prefix of its flags.
const COMPONENTS: &[(&str, &str)] = &[
    ("components.karmadaAPIServer", "karmada-apiserver"),
    ("components.karmadaAggregatedAPIServer", "karmada-aggregated-apiserver"),
    ("components.karmadaControllerManager", "karmada-controller-manager"),
    ("components.karmadaScheduler", "karmada-scheduler"),
    ("components.karmadaWebhook", "karmada-webhook"),
    ("components.kubeControllerManager", "karmada-kube-controller-manager"),
    ("etcd.local", "etcd"),
];

/// `karmadactl init` accepts these, and has no use for them either.
const UNUSED: &[&str] =
    &["hostCluster.apiEndpoint", "hostCluster.secretRef", "components.karmadaAPIServer.serviceAnnotations"];
const UNUSED_IN_COMPONENTS: &[&str] = &["affinity", "nodeSelector", "resources", "tolerations"];

/// Parses `command_line` again, behind the file's flags.
pub(super) fn merged_with_flags(path: &Path, mut command_line: Vec<OsString>) -> anyhow::Result<InitArgs> {
    let [document] = &documents::read(path, Depth::OneDirectory)?[..] else {
        bail!("{}: expected one {KIND}, and nothing else", path.display());
    };
    let Translation { flags, unused } = Translation::of(&document.value).with_context(|| document.to_string())?;
    for field in unused {
        output::warning(&format!("{document}: spec.{field} has no effect"));
    }
    let start = command_line.iter().position(|word| word == "init").context("the command line has no init")? + 1;
    command_line.splice(start..start, flags.into_iter().map(Into::into));
    let cli: Cli = program::parse(command_line)
        .map_err(|error| anyhow!("{document}: {}", program::usage_error_message(&error)))?;
    match cli.command {
        Command::Init(args) => Ok(*args),
        _ => bail!("the command line is not that of init"),
    }
}

#[derive(Debug, Default)]
struct Translation {
    flags: Vec<String>,
    unused: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExtraArg {
    name: String,
    #[serde(default)]
    value: Value,
}

impl Translation {
    fn of(config: &Value) -> anyhow::Result<Self> {
        ensure!(config.api_version() == API_VERSION && config.kind() == KIND, "expected a {KIND} of {API_VERSION}");
        let mut fields = config.as_object().into_iter().flat_map(|fields| fields.keys());
        if let Some(field) = fields.find(|field| !["apiVersion", "kind", "metadata", "spec"].contains(&field.as_str()))
        {
            bail!("{field} is not a field of a {KIND}");
        }
        let mut translation = Self::default();
        translation.add_section("", &config["spec"])?;
        Ok(translation)
    }

    fn add_section(&mut self, path: &str, section: &Value) -> anyhow::Result<()> {
        ensure!(section.is_object() || section.is_null(), "spec{}{path} must be a map", dot_before(path));
        let component = COMPONENTS.iter().find(|(place, _)| *place == path).map(|(_, prefix)| *prefix);
        for (name, value) in section.as_object().into_iter().flatten() {
            let field = format!("{path}{}{name}", dot_before(path));
            let place = || format!("spec.{field}");
            if let Some((_, flag)) = FLAGS.iter().find(|(place, _)| *place == field) {
                self.add_flag(flag, value).with_context(place)?;
            } else if UNUSED.contains(&field.as_str()) || component.is_some() && UNUSED_IN_COMPONENTS.contains(&&**name)
            {
                self.unused.push(field);
            } else if let Some(prefix) = component
                && ["repository", "tag", "replicas", "extraArgs"].contains(&name.as_str())
            {
                self.add_component_setting(prefix, name, section).with_context(place)?;
            } else if is_section(&field) {
                self.add_section(&field, value)?;
            } else {
                bail!("spec.{field} is not a field of a {KIND}; check its spelling and case");
            }
        }
        Ok(())
    }

    fn add_component_setting(&mut self, prefix: &str, name: &str, settings: &Value) -> anyhow::Result<()> {
        match name {
            "replicas" => self.add_flag(&format!("{prefix}-replicas"), &settings[name])?,
            "extraArgs" => {
                for ExtraArg { name, value } in Option::<Vec<_>>::deserialize(&settings[name])?.unwrap_or_default() {
                    let value = text(&value)?;
                    let separator = if value.is_empty() { "" } else { "=" };
                    let arg = format!("--{}{separator}{value}", name.trim_start_matches('-'));
                    // The flag takes a list, in which quotes keep a value's commas together.
                    ensure!(!arg.contains('"'), "{name} can't hold a double quote");
                    self.flags.push(format!("--{prefix}-extra-args=\"{arg}\""));
                }
            }
            _ => match (settings["repository"].as_str().unwrap_or_default(), &settings["tag"]) {
                ("", tag) if text(tag)?.is_empty() => {}
                (repository, Value::String(tag)) if !repository.is_empty() && !tag.is_empty() => {
                    self.flags.push(format!("--{prefix}-image={repository}:{tag}"));
                }
                _ => bail!("an image needs both repository and tag, as strings"),
            },
        }
        Ok(())
    }

    /// As in Karmada, an empty value or a zero leaves the default.
    fn add_flag(&mut self, flag: &str, value: &Value) -> anyhow::Result<()> {
        let values: Vec<String> = match value {
            Value::Array(items) => items.iter().map(text).collect::<Result<_, _>>()?,
            Value::Object(labels) => labels
                .iter()
                .map(|(key, value)| Ok(format!("{key}={}", text(value)?)))
                .collect::<anyhow::Result<_>>()?,
            _ => vec![text(value)?],
        };
        let values = values.join(",");
        if !["", "0", "0s"].contains(&values.as_str()) {
            self.flags.push(format!("--{flag}={values}"));
        }
        Ok(())
    }
}

fn dot_before(path: &str) -> &'static str {
    if path.is_empty() { "" } else { "." }
}

fn is_section(field: &str) -> bool {
    let mut places = FLAGS.iter().chain(COMPONENTS).map(|(place, _)| place);
    places.any(|place| place.strip_prefix(field).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

fn text(value: &Value) -> anyhow::Result<String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        Value::Array(_) | Value::Object(_) => bail!("expected text or a number"),
    }
}

#[cfg(test)]
mod tests {
    use keelson_install::control_plane::{ControlPlane, Etcd};

    use super::*;

    fn control_plane(spec: &str, flags: &[&str]) -> anyhow::Result<ControlPlane> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("apiVersion: {API_VERSION}\nkind: {KIND}\nspec: {spec}")).unwrap();
        let command_line = ["keelson", "init"].iter().chain(flags).map(Into::into).collect();
        merged_with_flags(file.path(), command_line)?.control_plane()
    }

    #[test]
    fn a_file_sets_what_its_flags_would_and_a_flag_beside_it_wins() {
        let spec = r#"
          certificates: {externalDNS: [a.example, b.example], validityPeriod: 48h}
          etcd: {local: {repository: mirror/etcd, tag: "3.6", replicas: 3, nodeSelectorLabels: {disk: ssd}}}
          components:
            karmadaWebhook: {replicas: 2, resources: {}}
            karmadaAPIServer:
              replicas: 0
              networking: {namespace: fleet, port: 30000}
              extraArgs: [{name: audit-note, value: 'a,--b'}, {name: v, value: 2}, {name: profiling}]"#;
        let plane = control_plane(spec, &["--port=31000"]).unwrap();
        assert_eq!((plane.identity.namespace.as_str(), plane.exposure.node_port), ("fleet", Some(31000)));
        assert_eq!(plane.exposure.names, ["a.example", "b.example"]);
        assert_eq!(plane.api_server.extra_args, ["--audit-note=a,--b", "--v=2", "--profiling"]);
        assert_eq!((plane.api_server.replicas, plane.certificate_life.as_secs()), (1, 48 * 3600));
        let Etcd::Local(etcd) = plane.etcd else { panic!("etcd is external") };
        assert_eq!((etcd.workload.image.name.as_str(), etcd.workload.replicas), ("mirror/etcd:3.6", 3));
        assert_eq!(etcd.workload.node_selector["disk"], "ssd");
    }

    #[test]
    fn a_mistake_in_a_file_is_named() {
        for (spec, cause) in [
            ("{etcd: {local: {pvcsize: 1Gi}}}", "spec.etcd.local.pvcsize is not a field"),
            ("{etcd: local}", "spec.etcd must be a map"),
            ("{etcd: {local: {repository: etcd, tag: 3.10}}}", "both repository and tag"),
            ("{etcd: {local: {storageMode: nfs}}}", "invalid value 'nfs' for '--etcd-storage-mode"),
            ("{certificates: {externalIP: [[a]]}}", "spec.certificates.externalIP: expected text"),
        ] {
            let message = format!("{:#}", control_plane(spec, &[]).err().unwrap());
            assert!(message.contains(cause), "{spec}: {message}");
        }
    }
}
