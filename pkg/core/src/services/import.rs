//! The Service by which a ServiceImport's clients call it.

use keelson_api::networking::{ImportType, ServiceImport};
use serde_json::{Value, json};

use crate::object::{
    ObjectExt,
    meta::{self, MetaExt},
};

pub const DERIVED_PREFIX: &str = "derived-";

pub fn derived_name(service: &str) -> String {
    format!("{DERIVED_PREFIX}{service}")
}

/// The derived Service as it should be, which may be `stored` itself. The error says why there can be none.
pub fn derived_service(import: &ServiceImport, stored: Option<&Value>) -> Result<Value, String> {
    if import.spec.type_ == ImportType::Headless {
        return Err("only the type ClusterSetIP gets a Service".into());
    }
    let name = derived_name(import.metadata.name.as_deref().unwrap_or_default());
    let metadata = json!({"namespace": import.metadata.namespace, "name": name});
    let blank = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"type": "ClusterIP"}});
    let mut service = stored.cloned().unwrap_or(blank);
    let mut metadata = meta::of(&service);
    // Karmada's derived Services have no mark, so they are known by their shape.
    let has_derived_shape = service["spec"]["type"] == "ClusterIP" && service["spec"]["selector"].is_zero_value();
    if !metadata.controller().map_or(has_derived_shape, |owner| owner.kind == "ServiceImport") {
        return Err(format!("the Service {name} exists, and is somebody else's"));
    }
    metadata.set_controller(&json!(import));
    service["metadata"] = json!(metadata);
    let ports = import.spec.ports.iter().map(|imported| {
        let mut port = json!(imported);
        port["targetPort"] = imported.port.into();
        port.map_at(&[]).entry("protocol").or_insert_with(|| "TCP".into());
        port
    });
    service.set_at(&["spec", "ports"], ports.collect::<Value>());
    Ok(service)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_derived_service_is_stable_and_takes_no_other_services_place() {
        let spec = json!({"type": "ClusterSetIP", "ports": [{"port": 80}]});
        let import = serde_json::from_value(json!({"metadata": {"name": "web", "uid": "u"}, "spec": spec})).unwrap();
        let derived = derived_service(&import, None).unwrap();
        assert_eq!(derived["spec"]["ports"], json!([{"port": 80, "targetPort": 80, "protocol": "TCP"}]));
        assert_eq!(derived_service(&import, Some(&derived)).unwrap(), derived);

        let foreign = json!({"spec": {"type": "ClusterIP", "selector": {"app": "other"}}});
        assert!(derived_service(&import, Some(&foreign)).unwrap_err().contains("derived-web exists"));
    }
}
