use jiff::Timestamp;
use keelson_api::operator::Karmada;
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use super::{translation, validation};
use crate::{control_plane::Identity, preview, server::find};

fn objects(name: &str, spec: Value) -> Result<Vec<Value>, String> {
    let karmada = Karmada::new(name, serde_json::from_value(spec).unwrap());
    let identity = Identity::of_instance("ns", name);
    let secrets = validation::Secrets::new();
    let authority =
        validation::check(&karmada, &identity, &secrets, Timestamp::now()).map_err(|errors| errors.to_string())?;
    Ok(preview(&translation::control_plane(&karmada, identity, &secrets, authority, "example.com/keelson:v1"))
        .unwrap()
        .0)
}

fn container(objects: &[Value], kind: &str, name: &str) -> Value {
    find(objects, kind, name).unwrap()["spec"]["template"]["spec"]["containers"][0].clone()
}

#[test]
fn each_error_names_its_field() {
    let part = |name: &str, settings: Value| json!({"components": {name: settings}});
    let local = |settings: Value| part("etcd", json!({"local": settings}));
    let external = |settings: Value| part("etcd", json!({"external": settings}));
    let cases = [
        (part("etcd", json!({})), "spec.components.etcd: expected local or external"),
        (local(json!({"replicas": 0})), "etcd.local.replicas:"),
        (local(json!({"volumeData": {"emptyDir": {}, "hostPath": {"path": "/a"}}})), "local.volumeData: expected only"),
        (local(json!({"volumeData": {"hostPath": {"path": "a"}}})), "volumeData.hostPath.path:"),
        (local(json!({"volumeData": {"volumeClaim": {"metadata": 1}}})), "volumeClaim.metadata:"),
        (external(json!({"endpoints": ["https://a:1", "https://b:1,https://c:1"]})), "external.endpoints[1]:"),
        (external(json!({"secretRef": {"name": "a", "namespace": "other"}})), "secretRef.namespace:"),
        (part("karmadaAPIServer", json!({"serviceType": "Ingress"})), "karmadaAPIServer.serviceType:"),
        (part("karmadaAPIServer", json!({"certSANs": ["a b"]})), "karmadaAPIServer.certSANs[0]:"),
        (part("karmadaAPIServer", json!({"extraArgs": {"etcd-servers": "a"}})), "extraArgs[etcd-servers]:"),
        (part("kubeControllerManager", json!({"podDisruptionBudgetConfig": {}})), "podDisruptionBudgetConfig:"),
        (part("karmadaControllerManager", json!({"imagePullPolicy": "never"})), "Manager.imagePullPolicy:"),
        (json!({"customCertificate": {"apiServerCACert": {"name": "a"}}}), "apiServerCACert.name:"),
        (json!({"customCertificate": {"leafCertValidityDays": -1}}), "leafCertValidityDays:"),
    ];
    for (spec, expected) in cases {
        let message = objects("a", spec).err().unwrap_or_default();
        assert!(message.contains(expected), "{expected} in {message:?}");
    }
    for name in ["1a", "a.b", &"a".repeat(40)] {
        assert!(objects(name, json!({})).unwrap_err().starts_with("metadata.name:"), "{name}");
    }
    assert!(objects(&"a".repeat(39), json!({})).is_ok());
}

#[test]
fn images_and_flags_follow_the_resource() {
    let spec = json!({
        "privateRegistry": {"registry": "mirror:5000/k8s/"},
        "featureGates": {"Failover": true, "PropagateDeps": true},
        "components": {
            "karmadaAPIServer": {"imageRepository": "own/server", "imageTag": "v9@sha256:0", "extraArgs": {"profiling": "true"}},
            "karmadaScheduler": {"extraArgs": {"scheduler-name": "mine"}},
            "karmadaControllerManager": {"featureGates": {"PropagateDeps": false}, "labels": {"app.kubernetes.io/instance": "b"}},
        },
    });
    let objects = objects("a", spec).unwrap();
    let [server, controllers, manager] = ["apiserver", "kube-controller-manager", "controller-manager"]
        .map(|end| container(&objects, "Deployment", &format!("a-karmada-{end}")));
    let images = [&server, &controllers, &manager].map(|container| container.str_at(&["image"]));
    assert_eq!(
        images,
        ["own/server:v9@sha256:0", "mirror:5000/k8s/kube-controller-manager:v9", "mirror:5000/k8s/keelson:v1"]
    );
    assert_eq!(server["command"].to_string().matches("--profiling=").count(), 1);
    assert!(server["command"].to_string().contains("--profiling=true"));
    let flags = manager["command"].as_array().unwrap();
    let expected = [json!("--feature-gates=Failover=true,PropagateDeps=false"), json!("--scheduler-name=mine")];
    assert!(flags.ends_with(&expected), "{flags:?}");
    let identity = Identity::of_instance("ns", "a");
    assert!(objects[1..].iter().all(|object| identity.owns(object) && object.name().starts_with("a-")));
}
