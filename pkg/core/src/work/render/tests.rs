use serde_json::json;

use super::*;

fn template() -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 3}, "status": {"replicas": 3},
        "metadata": {
            "namespace": "shop", "name": "web", "uid": "template-uid", "generation": 2, "resourceVersion": "9",
            "labels": {label::POLICY_ID: "policy-id"},
            "annotations": {annotation::POLICY_NAME: "web", annotation::POLICY_NAMESPACE: "shop", annotation::FINGERPRINT: "f"},
        },
    })
}

fn claimed_binding() -> ResourceBinding {
    let mut binding = ResourceBinding::new("web-deployment", BindingSpec::default());
    binding.metadata.namespace = Some("shop".into());
    binding.metadata.set_label(label::POLICY_ID, Some("policy-id"));
    binding.spec.placement = Some(Default::default());
    binding::ensure_id_and_finalizer(&mut binding.metadata, "binding-id");
    binding
}

fn rendered(base: Option<&Work>, binding: &ResourceBinding, object: Value) -> Result<Work, TooLarge> {
    let mut work = base.cloned().unwrap_or_else(|| Work::new("web-56d6c779bb", Default::default()));
    work.metadata.namespace = Some("karmada-es-member1".into());
    ensure_id_and_finalizer(&mut work.metadata, "work-id");
    let applied = Applied { cluster_scoped: None, namespaced: None, policies: Vec::new() };
    for_binding(&mut work, binding, "member1", object, &applied).map(|()| work)
}

fn manifest(work: &Work) -> Value {
    work.spec.workload.manifests[0].parse().unwrap()
}

#[test]
fn a_manifest_bears_exactly_karmadas_marks() {
    let work = rendered(None, &claimed_binding(), template()).unwrap();
    let managed_annotations = "propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,\
        resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,\
        resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,\
        resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace";
    let managed_labels = "karmada.io/managed,propagationpolicy.karmada.io/permanent-id,\
        resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id";
    let expected = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 3},
        "metadata": {
            "namespace": "shop", "name": "web",
            "labels": {
                "karmada.io/managed": "true",
                "propagationpolicy.karmada.io/permanent-id": "policy-id",
                "resourcebinding.karmada.io/permanent-id": "binding-id",
                "work.karmada.io/permanent-id": "work-id",
            },
            "annotations": {
                "propagationpolicy.karmada.io/name": "web",
                "propagationpolicy.karmada.io/namespace": "shop",
                "resourcebinding.karmada.io/name": "web-deployment",
                "resourcebinding.karmada.io/namespace": "shop",
                "resourcetemplate.karmada.io/generation": "2",
                "resourcetemplate.karmada.io/managed-annotations": managed_annotations,
                "resourcetemplate.karmada.io/managed-labels": managed_labels,
                "resourcetemplate.karmada.io/uid": "template-uid",
                "work.karmada.io/conflict-resolution": "abort",
                "work.karmada.io/name": "web-56d6c779bb",
                "work.karmada.io/namespace": "karmada-es-member1",
            },
        },
    });
    assert_eq!(manifest(&work), expected);
    assert_eq!(binding_of(&work.metadata), Some(("shop", "web-deployment")));
    assert_eq!(object_of(&work), Some(ObjectId::of(&template())));
    assert_eq!(rendered(Some(&work), &claimed_binding(), template()).unwrap(), work);
}

#[test]
fn a_templates_own_conflict_resolution_beats_the_policy() {
    for (asked, policy, expected) in [
        ("abort", ConflictResolution::Overwrite, "abort"),
        ("overwrite", ConflictResolution::Abort, "overwrite"),
        ("nonsense", ConflictResolution::Overwrite, "overwrite"),
    ] {
        let mut object = template();
        let mut binding = claimed_binding();
        object.set_mark(Marks::Annotations, annotation::CONFLICT_RESOLUTION, asked);
        binding.spec.conflict_resolution = policy;
        let work = rendered(None, &binding, object).unwrap();
        assert_eq!(manifest(&work).annotation(annotation::CONFLICT_RESOLUTION), Some(expected));
    }
}

#[test]
fn losing_the_claim_alone_rewrites_nothing() {
    let work = rendered(None, &claimed_binding(), template()).unwrap();
    // The template is released first, so the binding may still bear the claim.
    let mut object = template();
    let binding = claimed_binding();
    json_patch::merge(&mut object, &json!({"metadata": {"labels": null, "annotations": null, "generation": 3}}));
    assert_eq!(rendered(Some(&work), &binding, object.clone()).unwrap(), work);
    object["spec"]["replicas"] = json!(4);
    assert_eq!(manifest(&rendered(Some(&work), &binding, object).unwrap()).label(label::POLICY_ID), None);
}

#[test]
fn an_oversized_object_is_refused() {
    let mut object = template();
    object["spec"]["filler"] = json!("x".repeat(WORK_SIZE_LIMIT));
    assert!(rendered(None, &claimed_binding(), object).is_err());
}
