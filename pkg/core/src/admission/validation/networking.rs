use std::net::IpAddr;

use keelson_api::networking::{CROSS_CLUSTER, HttpPath, IngressBackend, MultiClusterIngressSpec, MultiClusterService};

use super::{Field, Invalid, METADATA, SPEC, ValidationResult};
use crate::object::{names::ClusterName, syntax};

pub fn multi_cluster_service(service: &MultiClusterService) -> Result<(), Invalid> {
    let spec = &service.spec;
    service_name(METADATA.child("name"), service.metadata.name.as_deref().unwrap_or_default())?;
    for (field, type_) in SPEC.each("types", &spec.types) {
        field.require(
            [CROSS_CLUSTER, "LoadBalancer"].contains(&type_.as_str()),
            "must be CrossCluster or LoadBalancer",
        )?;
        field.require(*type_ == spec.types[0], "differs from the first, and only one type is allowed")?;
    }
    for (index, (field, port)) in SPEC.each("ports", &spec.ports).enumerate() {
        port_number(field.child("port"), port.port)?;
        if !port.name.is_empty() {
            field.child("name").require(syntax::is_dns_label(&port.name), "must be a DNS label")?;
            let is_repeated = spec.ports[..index].iter().any(|earlier| earlier.name == port.name);
            field.child("name").forbid(is_repeated, "is the name of an earlier port")?;
        }
    }
    let providers = SPEC.each("providerClusters", &spec.provider_clusters);
    for (field, cluster) in providers.chain(SPEC.each("consumerClusters", &spec.consumer_clusters)) {
        if let Err(invalid) = cluster.name.parse::<ClusterName>() {
            return field.child("name").reject(invalid.to_string());
        }
    }
    Ok(())
}

/// The rules that Kubernetes has for an Ingress.
pub fn multi_cluster_ingress(spec: &MultiClusterIngressSpec) -> Result<(), Invalid> {
    SPEC.forbid(spec.default_backend.is_none() && spec.rules.is_empty(), "needs defaultBackend or rules")?;
    spec.default_backend.iter().try_for_each(|it| backend(SPEC.child("defaultBackend"), it))?;
    let is_class_valid = spec.ingress_class_name.as_deref().is_none_or(syntax::is_dns_subdomain);
    SPEC.child("ingressClassName").require(is_class_valid, "must be an object's name")?;
    for (field, tls) in SPEC.each("tls", &spec.tls) {
        field.each("hosts", &tls.hosts).try_for_each(|(field, name)| host(field, name))?;
        let is_valid = tls.secret_name.is_empty() || syntax::is_dns_subdomain(&tls.secret_name);
        field.child("secretName").require(is_valid, "must be a Secret's name")?;
    }
    for (field, rule) in SPEC.each("rules", &spec.rules) {
        if !rule.host.is_empty() {
            host(field.child("host"), &rule.host)?;
        }
        let Some(http) = &rule.http else { continue };
        let field = field.child("http");
        field.child("paths").forbid(http.paths.is_empty(), "needs at least one")?;
        field.each("paths", &http.paths).try_for_each(|(field, path)| http_path(field, path))?;
    }
    Ok(())
}

fn http_path(field: Field, HttpPath { path, path_type, backend: target, .. }: &HttpPath) -> ValidationResult {
    let is_literal = matches!(path_type.as_str(), "Exact" | "Prefix");
    let is_known = is_literal || path_type == "ImplementationSpecific";
    field.child("pathType").require(is_known, "must be Exact, Prefix or ImplementationSpecific")?;
    field.child("path").require(path.starts_with('/') || path.is_empty() && !is_literal, "must start with a slash")?;
    let is_unclean = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| path.contains(part))
        || ["/.", "/.."].iter().any(|end| path.ends_with(end));
    field.child("path").forbid(is_literal && is_unclean, "can't have //, a segment of dots, or an encoded slash")?;
    backend(field.child("backend"), target)
}

fn backend(field: Field, backend: &IngressBackend) -> ValidationResult {
    match (&backend.service, &backend.resource) {
        (Some(service), None) => {
            let field = field.child("service");
            service_name(field.child("name"), &service.name)?;
            let port = &service.port;
            let field = field.child("port");
            field.require(port.name.is_empty() != (port.number == 0), "needs either a name or a number")?;
            if port.name.is_empty() {
                return port_number(field.child("number"), port.number);
            }
            let is_valid = port.name.len() <= 15
                && syntax::is_dns_label(&port.name)
                && port.name.contains(|c: char| c.is_ascii_lowercase())
                && !port.name.contains("--");
            field.child("name").require(is_valid, "must be a port's name, of at most 15 characters")
        }
        (None, Some(resource)) => {
            let is_segment = |text: &String| !text.is_empty() && !text.contains(['/', '%']);
            let is_valid = [&resource.kind, &resource.name].into_iter().all(is_segment)
                && resource.api_group.as_deref().is_none_or(syntax::is_dns_subdomain);
            field.child("resource").require(is_valid, "must name a kind and an object")
        }
        _ => field.reject("needs either service or resource"),
    }
}

fn host(field: Field, name: &str) -> ValidationResult {
    let is_name = syntax::is_dns_subdomain(name.strip_prefix("*.").unwrap_or(name)) && name.parse::<IpAddr>().is_err();
    field.require(is_name, "must be a DNS name, which may start with *.")
}

fn service_name(field: Field, name: &str) -> ValidationResult {
    let is_valid = syntax::is_dns_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase());
    field.require(is_valid, "must be a Service's name: a DNS label that starts with a letter")
}

fn port_number(field: Field, number: i32) -> ValidationResult {
    field.require((1..=65535).contains(&number), "must be from 1 to 65535")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_mistake_in_a_multi_cluster_service_is_named() {
        let check = |name, mut spec| {
            json_patch::merge(&mut spec, &json!({"types": ["CrossCluster"]}));
            multi_cluster_service(&from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap())
        };
        assert_eq!(check("web", json!({"ports": [{"port": 80}, {"port": 81}]})), Ok(()));
        for (name, spec, expected) in [
            ("1web", json!({}), "metadata.name"),
            ("web", json!({"ports": [{"name": "a", "port": 1}, {"name": "a", "port": 2}]}), "ports[1].name: is the"),
            ("web", json!({"ports": [{"port": 0}]}), "ports[0].port"),
            ("web", json!({"consumerClusters": [{"name": "A"}]}), "consumerClusters[0].name"),
        ] {
            assert!(check(name, spec).unwrap_err().to_string().contains(expected), "{expected}");
        }
    }

    #[test]
    fn a_mistake_in_a_multi_cluster_ingress_is_named() {
        let rule = |host, path, port| {
            let path =
                json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": "web", "port": port}}});
            json!({"rules": [{"host": host, "http": {"paths": [path]}}]})
        };
        let check = |spec| multi_cluster_ingress(&from_value(spec).unwrap());
        assert_eq!(check(rule("*.example.com", "/", json!({"name": "http"}))), Ok(()));
        for (spec, expected) in [
            (json!({}), "needs defaultBackend or rules"),
            (json!({"defaultBackend": {}}), "needs either service or resource"),
            (rule("127.0.0.1", "/", json!({"number": 80})), "rules[0].host"),
            (rule("", "/a/../b", json!({"number": 80})), "paths[0].path"),
            (rule("", "/", json!({"number": 80, "name": "http"})), "either a name or a number"),
        ] {
            assert!(check(spec).unwrap_err().to_string().contains(expected), "{expected}");
        }
    }
}
