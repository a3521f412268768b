//! `keelson plan`.

use std::{collections::BTreeMap, env, fs};

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use tempfile::NamedTempFile;

use crate::harness::*;

fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn path(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

fn list(objects: &[&Value]) -> NamedTempFile {
    file(json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
}

#[test]
fn a_plan_shows_what_goes_hides_secrets_writes_nothing_and_exits_as_diff_does() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let secret = |password: &str| {
        object("v1", "Secret", ns, "keys").with(json!({"stringData": {"user": "ada", "password": password}}))
    };
    let stored = secret("swordfish");
    let web = deployment(ns, "web", 2);
    hub.propagate(&stored, on(BOTH));
    hub.create(&policy_for(&web, on(BOTH)).with_spec(json!({"preserveResourcesOnDeletion": true})));
    hub.create(&web);
    hub.until_applied(&web);
    fleet.until_idle();
    let versions = [&stored, &web].map(|template| hub.get(template).version());
    let meters = fleet.meters();

    let same = fleet.keelson(&["plan", "-f", path(&list(&[&web]))]);
    assert_eq!((same.code, &*same.stdout), (Some(0), ""), "{same:?}");
    fleet.keelson(&["plan"]).succeeds();

    let edits = list(&[&secret("hunter22"), &policy_for(&stored, on(&["member1"]))]);
    for form in ["wide", "json", "yaml"] {
        let plan = fleet.keelson(&["plan", "-f", path(&edits), "-o", form]);
        assert_eq!(plan.shows(&[&["password", "*** (before)"], &["password", "*** (after)"]]).code, Some(1));
        let values = ["swordfish", "c3dvcmRmaXNo", "hunter22", "aHVudGVyMjI", "YWRh"];
        assert!(!values.iter().any(|value| plan.stdout.contains(value) || plan.stderr.contains(value)), "{plan:?}");
    }
    fleet
        .keelson(&["plan", "--server-side", "-f", path(&edits)])
        .shows(&[&["member1: update Secret"], &["member2: DELETE Secret"]]);
    fleet.keelson(&["plan", "--delete", "-f", path(&list(&[&namespace(ns)]))]).shows(&[
        &["member1: keep Namespace", "/web would go with it"],
        &["member2: DELETE Secret"],
        &["member1: release Deployment"],
    ]);
    fleet.keelson(&["plan", "--delete", "-f", path(&list(&[&web]))]).shows(&[&["member1: release Deployment"]]);
    let typo = fleet.keelson(&["plan", "-f", path(&list(&[&policy_for(&stored, on(&["member1", "membr2"]))]))]);
    assert!(typo.code == Some(0) && typo.stderr.contains("membr2"), "{typo:?}");

    let fresh = format!("{ns}-new");
    let custom = object(&format!("{ns}.example.com/v1"), "Pool", &fresh, "pool");
    let newcomer = config_map(&fresh, "settings");
    let account = object("v1", "ServiceAccount", &fresh, "default");
    let all = list(&[
        &namespace(&fresh),
        &account,
        &crd_of(&custom),
        &custom,
        &policy_for(&newcomer, on(&["member2"])),
        &newcomer,
    ]);
    keelson(&["plan", "--kubeconfig", hub.kubeconfig(), "-f", path(&all)]).shows(&[
        &["member1: create Namespace", &fresh],
        &["member2: create ConfigMap"],
        &["+", "edition"],
    ]);

    assert_eq!([&stored, &web].map(|it| hub.get(it).version()), versions);
    assert!(!hub.has(&namespace(&fresh)));
    meters[1..].iter().for_each(WriteMeter::assert_silent);
}

#[test]
fn a_file_is_read_as_kubectl_reads_it_and_a_bad_one_is_named_with_its_line() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    hub.create(&policy_for(&config_map(ns, "settings"), on(&["member1"])));
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";
    let saved = file(format!("\u{feff}# note\n---\n---\n{head}immutable: yes\n").replace('\n', "\r\n"));
    fleet.keelson(&["plan", "-f", path(&saved)]).shows(&[&["+immutable: true"]]);

    let bomb =
        (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for (text, cause) in [
        (format!("{head}---\n{head}data: [\n"), "not valid YAML"),
        (format!("{head}---\n{head}data: {{a: 1}}\n"), ":5: the hub would refuse ConfigMap"),
        (head.replace("v1", "v2"), ":1: the hub does not serve v2 ConfigMap; write apiVersion v1"),
        (head.replace("name: settings", "name: a, namespace: other"), ":1: the object is in the namespace other"),
        (format!("{head}dta: {{}}\n"), r#"unknown field "dta""#),
        (bomb, "too many values"),
        ("[".repeat(100_000), "levels deep"),
    ] {
        let bad = file(text);
        fleet.keelson(&["plan", "-f", path(&bad)]).fails_with(2, &[path(&bad), cause]);
    }
}

#[test]
fn a_plan_shows_the_writes_that_a_policy_edit_would_let_loose() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let plan = |object: Value| fleet.keelson(&["plan", "-f", path(&list(&[&object]))]);
    let [held, taken, staged] = ["held", "taken", "staged"].map(|name| config_map(ns, name));

    let policy = policy_for(&held, on(&["member1"]));
    hub.create(&policy.with_spec(json!({"suspension": {"dispatching": true}})));
    hub.create(&held);
    hub.until_condition(&work_of(&held, "member1"), "Dispatching", "False");
    plan(policy.with_spec(json!({"suspension": {"dispatching": false}})))
        .shows(&[&["member1: update", "suspension"], &["+", "edition"]]);

    m1.create(&taken);
    hub.place(&taken, on(&["member1"]));
    hub.until_condition(&work_of(&taken, "member1"), "Applied", "False");
    plan(policy_for(&taken, json!({})).with_spec(json!({"conflictResolution": "Overwrite"})))
        .shows(&[&["member1: update", "over any object"]]);

    hub.create(&strategy(ns, json!({"stages": [stage("member1"), stage("member2").with(json!({"approval": true}))]})));
    hub.create(&policy_for(&staged, on(BOTH)).with_annotations(following(ns)));
    hub.create(&staged);
    hub.until_applied(&staged);
    plan(staged.with(edition(2))).shows(&[&["member2: update", "in its stage"]]);
    hub.patch(&staged, edition(2));
    hub.until_rollout(&staged, json!({"awaiting": "member2"}));
    let unstaged = plan(policy_for(&staged, on(BOTH)).with_annotations(following("")));
    assert!(!unstaged.shows(&[&["member2: update"]]).has_line(&["member1"]));

    fleet.keelson(&["rollout", "undo", "cm/staged"]).succeeds();
    m1.until_like(&staged, edition(1));
    fleet.flush();
    let stopped = plan(staged.with(edition(2)));
    assert!(stopped.code == Some(0) && stopped.stderr.contains("has stopped"), "{stopped:?}");
}

#[test]
fn a_dependency_stays_in_the_plan_for_as_long_as_its_workloads_copy_does() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1).with(mounting("settings"));
    let settings = hub.create(&config_map(ns, "settings"));
    hub.create(&override_policy(ns, "broken", &web, &["member2"], plaintext("remove", "/spec/absent", 0)));
    let policy = hub.create(&policy_for(&web, on(&["member1"])).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    m1.until_present(&settings);
    hub.patch(&policy, move_to(&["member2"]));
    hub.until_warning(&web, &["member2", "/spec/absent"]);
    fleet.flush();
    fleet
        .keelson(&["plan", "--delete", "-f", path(&list(&[&web]))])
        .shows(&[&["member1: DELETE ConfigMap"], &["member1: DELETE Deployment"]]);
}

#[test]
fn a_plan_refuses_a_template_that_an_override_maps_to_the_copy_of_another() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let first = config_map(ns, "first");
    let second = config_map(ns, "second").with(edition(2));
    hub.propagate(&first, on(&["member1"]));
    hub.create(&policy_for(&second, on(BOTH)));
    hub.create(&override_policy(ns, "rename", &second, &["member1"], plaintext("replace", "/metadata/name", "first")));

    let plan = fleet.keelson(&["plan", "-o", "json", "-f", path(&list(&[&second]))]);
    let changes = plan.json()["changes"].items().to_vec();
    let planned: Vec<_> = changes.iter().map(|change| (change["cluster"].text(), change["name"].text())).collect();
    assert_eq!(planned, [("member2", "second")], "{plan:?}");
    let for_people = fleet.keelson(&["plan", "-f", path(&list(&[&second]))]);
    assert!(for_people.stderr.contains("member1"), "{for_people:?}");

    hub.create(&second);
    hub.until_warning(&second, &["member1"]);
    fleet.m2.until_like(&second, edition(2));
    fleet.flush();
    assert!(m1.get(&first).resembles(&edition(1)));
}

/// Each Work's object for the namespace, without the marks that the control plane and kubectl add.
fn placed(fleet: &Fleet) -> BTreeMap<String, Value> {
    let mut objects = BTreeMap::new();
    for (cluster, work) in
        BOTH.iter().flat_map(|&it| fleet.hub.list(&work(it, ""), "").into_iter().map(move |work| (it, work)))
    {
        let mut object = work["spec"]["workload"]["manifests"][0].clone();
        for marks in ["labels", "annotations"] {
            let own = object["metadata"][marks].as_object_mut().unwrap();
            own.retain(|key, _| !key.contains("karmada.io/") && !key.starts_with("kubectl."));
            if own.is_empty() {
                object = object.with(json!({"metadata": {marks: null}}));
            }
        }
        if object.namespace() == fleet.ns {
            objects.insert(format!("{cluster} {} {}", object["kind"].text(), object.name()), object);
        }
    }
    objects
}

fn secret(ns: &str, name: &str) -> Value {
    object("v1", "Secret", ns, name)
}

/// Any one form of each part, merged in order.
fn any_combination(parts: Vec<Vec<Value>>) -> impl Strategy<Value = Value> {
    let parts: Vec<_> = parts.into_iter().map(prop::sample::select).collect();
    parts.prop_map(|chosen| chosen.into_iter().reduce(|whole, part| whole.with(part)).unwrap())
}

/// A Deployment, or a ConfigMap, Secret or ServiceAccount that it may depend on.
fn any_template(ns: &str) -> impl Strategy<Value = Value> {
    let none = json!({});
    let tiers = vec![none.clone(), none.with_labels(json!({"tier": "a"})), none.with_labels(json!({"tier": "b"}))];
    let pod_spec = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
    let pull_secret = pod_spec(json!({"imagePullSecrets": [{"name": "keys"}]}));
    let service_account = pod_spec(json!({"serviceAccountName": "runner", "serviceAccount": "runner"}));
    prop_oneof![
        4 => any_combination(vec![
            [0, 1, 3, 5].map(|count| deployment(ns, "web", count)).into(),
            vec![image("1.0"), image("2.0")],
            vec![none.clone(), mounting("one"), mounting("two")],
            vec![none, pull_secret, service_account],
            tiers.clone(),
        ]),
        3 => any_combination(vec![
            vec![config_map(ns, "one"), config_map(ns, "two")],
            vec![edition(1), edition(2)],
            tiers.clone(),
        ]),
        2 => any_combination(vec![vec![secret(ns, "keys"), object("v1", "ServiceAccount", ns, "runner")], tiers]),
    ]
}

fn any_policy(ns: &str) -> impl Strategy<Value = Value> {
    let web = deployment(ns, "web", 1);
    let by_label = |template: &Value| {
        selector(template).with(json!({"name": null, "labelSelector": {"matchLabels": {"tier": "a"}}}))
    };
    let selectors = [
        ("named", selector(&web)),
        ("labelled", by_label(&web)),
        ("maps", by_label(&config_map(ns, ""))),
        ("secrets", selector(&secret(ns, "keys"))),
    ];
    let placements =
        [on(BOTH), on(&["member1"]), on(&["member2"]), on(&["nowhere"]), weighted(&[("member1", 2), ("member2", 1)])];
    let specs = [json!({}), json!({"propagateDeps": true}), json!({"propagateDeps": true, "priority": 1})];
    any_combination(vec![
        selectors.map(|(name, selector)| policy(ns, name, selector, json!({}))).into(),
        placements.map(|placement| json!({"spec": {"placement": placement}})).into(),
        specs.map(|spec| json!({"spec": spec})).into(),
    ])
}

/// An override that edits, fails or renames. No two templates get one name, since either could then be placed first.
fn any_override(ns: &str) -> impl Strategy<Value = Value> {
    let web = deployment(ns, "web", 1);
    let one = config_map(ns, "one");
    let edits = [
        ("edit", &web, plaintext("add", "/spec/minReadySeconds", 5)),
        ("edit", &web, plaintext("replace", "/spec/replicas", 9)),
        ("edit", &web, plaintext("remove", "/spec/absent", 0)),
        ("rename-web", &web, plaintext("replace", "/metadata/name", "frontend")),
        ("rename-one", &one, plaintext("replace", "/metadata/name", "uno")),
    ];
    let policies = edits.iter().flat_map(|(name, template, edit)| {
        [BOTH, &["member2"]].map(|clusters| override_policy(ns, name, template, clusters, edit.clone()))
    });
    prop::sample::select(Vec::from_iter(policies))
}

/// An object in one of its many forms, and whether it is deleted in place of applied.
fn any_step(ns: &str) -> impl Strategy<Value = (Value, bool)> {
    let object = prop_oneof![5 => any_template(ns), 4 => any_policy(ns), 2 => any_override(ns)];
    (object, prop::bool::weighted(0.15))
}

#[test]
fn whatever_kubectl_is_given_the_plan_equals_what_then_happens() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let seed = setting("KEELSON_TEST_SEED", 1);
    let count = setting("KEELSON_TEST_PLANS", 60);
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Default::default() });
    let steps = any_step(ns);
    let mut expected = BTreeMap::new();
    let mut actions = Vec::new();
    for _ in 0..count {
        let (object, is_deleted) = steps.new_tree(&mut runner).unwrap().current();
        println!("KEELSON_TEST_SEED={seed}: {} {object}", if is_deleted { "delete" } else { "apply" });
        let input = file(object.to_string());
        let plan = fleet.keelson(&["plan", "-o", "json", "-f", path(&input), &format!("--delete={is_deleted}")]);
        let changes = plan.json()["changes"].items().to_vec();
        assert_eq!(plan.code, Some(i32::from(!changes.is_empty())), "{plan:?}");
        for change in changes {
            let key = format!("{} {} {}", change["cluster"].text(), change["kind"].text(), change["name"].text());
            assert_eq!(expected.remove(&key).unwrap_or_default(), change["before"], "{key}");
            expected.extend((!change["after"].is_null()).then(|| (key, change["after"].clone())));
            actions.push(change["action"].text().to_owned());
        }

        let verb: &[&str] = if is_deleted { &["delete", "--ignore-not-found"] } else { &["apply"] };
        fleet.kubectl(&[verb, &["-f", path(&input)]].concat()).succeeds();
        let is_as_planned = || {
            let is_in_member = |(key, object): (&String, &Value)| {
                if key.starts_with("member1") { m1 } else { m2 }.get(object).resembles(object)
            };
            placed(&fleet) == expected && expected.iter().all(is_in_member)
        };
        eventually(&format!("the members hold {expected:#?}"), is_as_planned);
        fleet.flush();
        assert_eq!(placed(&fleet), expected);
    }
    assert!(
        ["create", "update", "delete"].iter().all(|action| actions.iter().any(|it| it == action)),
        "only {actions:?}"
    );
    for like in [policy_for(&config_map(ns, ""), json!({})), deployment(ns, "", 0), config_map(ns, ""), secret(ns, "")]
    {
        hub.list(&like, "").iter().for_each(|it| hub.delete(&like.with(json!({"metadata": {"name": it.name()}}))));
    }
}

#[test]
fn a_plan_with_prune_deletes_what_kubectl_would() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let [kept, dropped, foreign] =
        ["kept", "dropped", "foreign"].map(|name| config_map(ns, name).with_labels(json!({"app": "shop"})));
    hub.create(&policy(ns, "all", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(&["member1"])));
    hub.create(&foreign);
    fleet.kubectl(&["apply", "-f", path(&list(&[&kept, &dropped]))]).succeeds();
    [&kept, &dropped, &foreign].into_iter().for_each(|template| hub.until_applied(template));

    let next = list(&[&kept]);
    let pruning = ["-f", path(&next), "--prune", "-l", "app=shop"];
    fleet.keelson(&["plan", "-f", path(&next)]).succeeds();
    let plan = fleet.keelson(&[&["plan"], &pruning[..]].concat());
    assert!(plan.shows(&[&["member1: DELETE ConfigMap", "dropped"]]).stderr.contains("1 to delete"), "{plan:?}");
    fleet.kubectl(&[&["apply"], &pruning[..]].concat()).succeeds();
    m1.until_gone(&dropped);
    assert!(m1.has(&kept) && m1.has(&foreign));
    hub.delete(&kept);
}
