//! From a Work to the object in a member.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::harness::*;

#[test]
fn drift_is_repaired_and_the_members_own_marks_are_kept() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "settings").with_labels(json!({"team": "shop"}));
    hub.propagate(&template, on(&["member1"]));

    let local = json!({"metadata": {"labels": {"local": "kept"}, "annotations": {"note": "kept"}}});
    m1.patch(&template, local.with(edition(7)).with_labels(json!({"team": "other"})));
    let copy = m1.until_like(&template, local.with(edition(1)).with_labels(json!({"team": "shop"})));

    m1.delete(&template);
    assert_ne!(m1.until_like(&template, edition(1)).uid(), copy.uid());
}

#[test]
fn a_members_own_object_is_overwritten_only_on_request() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = config_map(ns, "contested");
    let theirs = m1.create(&template.with(edition(7)));
    let policy = hub.place(&template, on(BOTH));
    hub.until_condition(&work_of(&template, "member1"), "Applied", "False");
    hub.until_event(&template, json!({"type": "Warning", "reason": "SyncFailed"}), &["member1"]);
    m2.until_present(&template);
    assert_eq!(m1.get(&template).version(), theirs.version());

    hub.patch(&policy, json!({"spec": {"conflictResolution": "Overwrite"}}));
    assert_eq!(m1.until_like(&template, edition(1)).uid(), theirs.uid());
    hub.until_applied(&template);
}

#[test]
fn a_template_can_forbid_overwriting_and_its_deletion_spares_the_members_object() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "contested");
    let theirs = m1.create(&template.with(edition(7)));
    hub.create(&policy_for(&template, on(&["member1"])).with_spec(json!({"conflictResolution": "Overwrite"})));
    hub.create(&template.with_annotations(json!({"work.karmada.io/conflict-resolution": "abort"})));
    hub.until_condition(&work_of(&template, "member1"), "Applied", "False");

    hub.delete(&template);
    hub.until_gone(&work_of(&template, "member1"));
    assert_eq!(m1.get(&template).version(), theirs.version());
}

#[test]
fn a_preserved_copy_outlives_its_template_and_loses_its_marks() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "heirloom").with_labels(json!({"team": "shop"}));
    hub.create(&policy_for(&template, on(&["member1"])).with_spec(json!({"preserveResourcesOnDeletion": true})));
    let uid = m1.until_present(&hub.create(&template)).uid();

    hub.delete(&template);
    hub.until_gone(&work_of(&template, "member1"));
    let copy = m1.get(&template);
    assert_eq!(copy.uid(), uid);
    assert_eq!(
        (&copy["metadata"]["labels"], &copy["metadata"]["annotations"]),
        (&json!({"team": "shop", "keelson.dev/preserved": "true"}), &Value::Null)
    );
}

#[test]
fn fields_that_belong_to_the_member_are_retained() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let scaled =
        deployment(ns, "scaled", 2).with_labels(json!({"resourcetemplate.karmada.io/retain-replicas": "true"}));
    let volume_claim = object("v1", "PersistentVolumeClaim", ns, "data")
        .with_spec(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let nowhere = ClosedPort::new();
    let hook = admission("Validating", &job(ns, ""), json!({"url": nowhere.url()}));
    let injected = hook["webhooks"][0].with(json!({"clientConfig": {"caBundle": BASE64_STANDARD.encode("a CA")}}));

    for (template, filled_in) in [
        (scaled, replicas(7)),
        (volume_claim, json!({"spec": {"storageClassName": "standard", "volumeName": "disk-1"}})),
        (hook, json!({"webhooks": [injected]})),
    ] {
        hub.propagate(&template, on(&["member1"]));
        m1.patch(&template, filled_in.clone());
        let edit = json!({"metadata": {"labels": {"edited": "yes"}}});
        hub.patch(&template, edit.clone());
        let copy = m1.until_like(&template, edit);
        assert!(copy.resembles(&filled_in), "{copy}");
    }
}

#[test]
fn a_service_gets_and_keeps_the_members_own_address() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let service = object("v1", "Service", ns, "web").with_spec(json!({"ports": [{"port": 80}]}));
    let hub_address = hub.create(&service)["spec"]["clusterIP"].clone();
    m1.create(&service.with(json!({"metadata": {"name": "squatter"}, "spec": {"clusterIP": hub_address}})));
    hub.create(&policy_for(&service, on(&["member1"])));
    let address = m1.until_present(&service)["spec"]["clusterIP"].clone();

    let edit = json!({"spec": {"ports": [{"port": 443}]}});
    hub.patch(&service, edit.clone());
    assert_eq!(m1.until_like(&service, edit)["spec"]["clusterIP"], address);
}

#[test]
fn an_aggregated_role_keeps_the_rules_that_its_member_gathered() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});
    m1.create(&cluster_role(&format!("{ns}-part")).with_labels(json!({"part-of": ns})).with(rules.clone()));
    let aggregation = json!({"clusterRoleSelectors": [{"matchLabels": {"part-of": ns}}]});
    let role = cluster_role(ns).with(json!({"aggregationRule": aggregation}));
    hub.propagate(&role, on(&["member1"]));

    let version = m1.until_like(&role, rules).version();
    fleet.flush();
    assert_eq!(m1.get(&role).version(), version);
}

#[test]
fn a_job_that_a_member_removes_runs_again_only_if_it_had_not_finished() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let task = job(ns, "task");
    hub.propagate(&task, on(&["member1"]));
    m1.delete(&task);
    m1.until_present(&task);

    m1.patch_status(&task, job_success());
    hub.until_condition(&task, "Complete", "True");
    m1.delete(&task);
    fleet.flush();
    assert!(!m1.has(&task));

    fleet.restart_manager(&[]);
    fleet.flush();
    assert!(!m1.has(&task));
    assert_eq!(hub.get(&binding_of(&task)).condition("FullyApplied")["status"], "True");
}

#[test]
fn a_members_broken_webhook_is_blamed_on_that_member() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    let nowhere = ClosedPort::new();
    let hook = m1.create(&admission("Validating", &web, json!({"url": nowhere.url()})));
    eventually("the webhook is in force", || m1.preview(&web).is_err());

    hub.place(&web, on(BOTH));
    let blame = ["member1", "fault lies in that member", "failed calling webhook", "hook.example.com"];
    hub.until_event(&web, json!({"type": "Warning", "reason": "SyncFailed"}), &blame);
    hub.until_condition_says(&work_of(&web, "member1"), "Applied", "False", &blame);
    hub.until_condition_says(&binding_of(&web), "FullyApplied", "False", &["member1"]);
    m2.until_present(&web);

    m1.delete(&hook);
    hub.until_applied(&web);
}

#[test]
fn a_secrets_values_stay_out_of_events_conditions_and_logs() {
    const PASSWORD: &str = "correct-horse-battery";
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let encoded = BASE64_STANDARD.encode(PASSWORD);
    let secret = object("v1", "Secret", ns, "login").with(json!({"data": {"password": encoded}}));
    let leaky_webhook = Webhook::serve(|request| {
        let message = format!("too weak: {PASSWORD} in {}", request["object"]["data"]);
        json!({"allowed": false, "status": {"message": message}})
    });
    m1.create(&admission("Validating", &secret, leaky_webhook.client_config()));
    eventually("the webhook is in force", || m1.preview(&secret).is_err_and(|refusal| refusal.contains(PASSWORD)));
    let overriders = plaintext("replace", "/data/password/part", encoded.as_str());
    hub.create(&override_policy(ns, "misaimed", &secret, &["member2"], overriders));

    hub.place(&secret, on(BOTH));
    hub.until_warning(&secret, &["too weak"]);
    hub.until_warning(&secret, &["misaimed"]);
    hub.until_condition_says(&binding_of(&secret), "FullyApplied", "False", &["too weak", "misaimed"]);

    let told = json!([
        hub.list(&object("v1", "Event", "", ""), ""),
        hub.get(&binding_of(&secret)),
        hub.get(&work_of(&secret, "member1"))["status"],
    ]);
    for text in [told.to_string(), fleet.manager().log()] {
        assert!(!text.contains(PASSWORD) && !text.contains(&encoded));
    }
}

#[test]
fn an_account_loses_the_secrets_that_the_hub_removes_and_keeps_the_members() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let pulling =
        |names: &[&str]| json!({"imagePullSecrets": Value::from_iter(names.iter().map(|name| json!({"name": name})))});
    let account = object("v1", "ServiceAccount", ns, "robot").with(pulling(&["old"]));
    hub.propagate(&account, on(&["member1"]));
    m1.patch(&account, pulling(&["old", "local"]));
    hub.patch(&account, pulling(&["new"]));
    m1.until_like(&account, pulling(&["local", "new"]));
}

#[test]
fn a_copy_that_another_hub_takes_back_is_left_to_it() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let marks = json!({"labels": {MANAGED: "true", "work.karmada.io/permanent-id": "theirs"}, "annotations": {"resourcetemplate.karmada.io/uid": "theirs"}});
    let theirs = edition(7).with(json!({"metadata": marks}));
    let created = m1.create(&settings.with(theirs.clone()))["metadata"]["creationTimestamp"].clone();
    eventually("the second has passed", || hub.preview(&settings).unwrap()["metadata"]["creationTimestamp"] != created);
    hub.propagate(&settings, on(&["member1"]));

    let version = m1.patch(&settings, theirs).version();
    hub.until_warning(&settings, &["Another hub", "member1"]);
    hub.delete(&settings);
    hub.until_gone(&work_of(&settings, "member1"));
    assert_eq!(m1.get(&settings).version(), version);
}
