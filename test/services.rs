//! Services across clusters. No controller writes EndpointSlices in these members, so the tests do, with addresses that are
//! never dialled.

use crate::{harness::*, registration::Registration};

pub(crate) const GATE: &str = "--feature-gates=MultiClusterService=true";

pub(crate) fn service(ns: &str, name: &str) -> Value {
    object("v1", "Service", ns, name).with_spec(json!({"ports": [{"name": "http", "port": 80}]}))
}

pub(crate) fn shared(ns: &str, name: &str, providers: &[&str], consumers: &[&str]) -> Value {
    let list = |names: &[&str]| Value::from_iter(names.iter().map(|name| json!({"name": name})));
    let spec =
        json!({"types": ["CrossCluster"], "providerClusters": list(providers), "consumerClusters": list(consumers)});
    object("networking.karmada.io/v1alpha1", "MultiClusterService", ns, name).with_spec(spec)
}

pub(crate) fn export_and_import(ns: &str, name: &str) -> [Value; 2] {
    let [export, import] =
        ["ServiceExport", "ServiceImport"].map(|kind| object("multicluster.x-k8s.io/v1alpha1", kind, ns, name));
    [export, import.with_spec(json!({"type": "ClusterSetIP", "ports": [{"name": "http", "port": 80}]}))]
}

pub(crate) fn named_slice(ns: &str, name: &str) -> Value {
    object("discovery.k8s.io/v1", "EndpointSlice", ns, name)
}

pub(crate) fn endpoints(last_byte: u8) -> Value {
    json!({"endpoints": [{"addresses": [format!("198.18.0.{last_byte}")]}]})
}

pub(crate) fn slice(ns: &str, service: &str, last_byte: u8) -> Value {
    let slice = named_slice(ns, &format!("{service}-a")).with_labels(json!({"kubernetes.io/service-name": service}));
    slice.with(json!({"addressType": "IPv4", "ports": [{"name": "http", "port": 8080}]})).with(endpoints(last_byte))
}

/// Installs the hub's CRDs of ServiceExport and ServiceImport in a member, unless an earlier test left them there.
pub(crate) fn enable_exports(fleet: &Fleet, member: &Server) {
    for plural in ["serviceexports", "serviceimports"] {
        let crd = object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            &format!("{plural}.multicluster.x-k8s.io"),
        );
        if !member.has(&crd) {
            member.install(&crd.with_spec(fleet.hub.get(&crd)["spec"].clone()));
        }
    }
    fleet.hub.until(&cluster(member.name()), "lists both kinds", |cluster| {
        ["ServiceExport", "ServiceImport"]
            .iter()
            .all(|kind| cluster["status"]["apiEnablements"].to_string().contains(kind))
    });
}

#[test]
fn endpoints_cross_between_push_and_pull_members_and_leave_with_their_provider() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let spare = &fleet.spare;
    let web = hub.create(&shared(ns, "web", &["member1", "member3"], &["member2", "member3"]));
    fleet.restart_manager(&[]);
    fleet.manager().until_logged("kind MultiClusterService");
    fleet.keelson(&["status"]).shows(&[&["multiclusterservice/web", "Failing"]]);
    fleet.restart_manager(&[
        GATE,
        "--endpoint-grace-period=1s",
        "--cluster-status-update-frequency=500ms",
        "--cluster-failure-threshold=2s",
        "--cluster-success-threshold=0s",
    ]);
    hub.until_warning(&web, &["member3", "no Cluster has that name"]);
    hub.until_condition_says(&web, "ServiceApplied", "False", &["no Service web"]);

    // Both providers have a slice of the same name.
    let registration = Registration::new(&fleet, &[]);
    let _agent = registration.start_agent(&[]);
    spare.until_present(&namespace(ns));
    let template = hub.create(&service(ns, "web"));
    let [of_m1, of_spare] = [(m1, 1), (spare, 3)].map(|(member, address)| member.create(&slice(ns, "web", address)));
    let [from_m1, from_spare] = ["member1-web-a", "member3-web-a"].map(|name| named_slice(ns, name));
    m2.until_like(&from_m1, endpoints(1));
    m2.until_like(&from_spare, endpoints(3));
    spare.until_like(&from_m1, endpoints(1));
    hub.until_condition(&web, "ServiceApplied", "True");
    hub.until_condition(&web, "EndpointSliceDispatched", "True");
    assert!(m2.has(&template) && !m1.has(&from_spare) && !spare.has(&from_spare));
    fleet
        .keelson(&["explain", "service/web"])
        .shows(&[&["MultiClusterService", "member1, member3 with"], &["Nothing is stuck"]]);
    spare.patch(&of_spare, endpoints(4).with(json!({"ports": [{"name": "grpc", "port": 9000}]})));
    m2.until_like(&from_spare, endpoints(4));
    hub.until_warning(&web, &["member3 have no port", "http"]);

    let consuming = |name: &str| json!({"spec": {"consumerClusters": [{"name": name}, {"name": "member3"}]}});
    let before = m2.get(&from_m1);
    hub.patch(&web, consuming("membre2"));
    hub.until_warning(&web, &["membre2", "no Cluster has that name"]);
    m1.patch(&of_m1, json!({"ports": [{"name": "http", "port": 8081}]}));
    assert_eq!(m2.until_like(&from_m1, json!({"ports": [{"port": 8081}]})).uid(), before.uid());
    hub.patch(&web, consuming("member2"));

    // An agent that is no longer a provider can keep its report alive, and it still counts for nothing.
    let requests = hub.list(&work("member3", ""), "labelSelector=multiclusterservice.karmada.io/permanent-id");
    let request = requests.iter().find(|work| work["spec"]["suspendDispatching"] == true).unwrap();
    hub.patch(request, json!({"metadata": {"finalizers": ["example.com/stay"]}}));
    hub.patch(&web, json!({"spec": {"providerClusters": [{"name": "member1"}]}}));
    m2.until_gone(&from_spare);
    hub.force_delete(request);
    assert!(spare.has(&of_spare));

    exports_to_imports(&fleet);
    let imported = named_slice(ns, "imported-member1-api-a");
    m1.cluster.stop_api_server();
    m2.until_gone(&from_m1);
    m2.until_gone(&imported);
    hub.until_condition_says(&web, "EndpointSliceDispatched", "False", &["member1 is not Ready", "withdrawn"]);
    fleet.ensure_running(m1);
    m2.until_like(&from_m1, endpoints(1));
    m2.until_present(&imported);

    hub.delete(&web);
    hub.until_gone(&web);
    m2.until_gone(&from_m1);
    assert!(m2.has(&template) && m1.has(&of_m1));
    assert!(hub.get(&template).label("resourcetemplate.karmada.io/claimed-by").is_null());
    let [export, import] = export_and_import(ns, "api");
    hub.delete(&export);
    m2.until_gone(&imported);
    hub.delete(&import);
    m2.until_gone(&service(ns, "derived-api"));
}

fn exports_to_imports(fleet: &Fleet) {
    let (hub, m1, m2, ns) = fleet.parts();
    [m1, m2].into_iter().for_each(|member| enable_exports(fleet, member));
    let [export, import] = export_and_import(ns, "api");
    let original = m1.create(&slice(ns, "api", 7));
    hub.propagate(&export, on(&["member1"]));
    hub.create(&policy(ns, "import", selector(&import), on(&["member2"])));
    hub.create(&import);
    m2.until_present(&service(ns, "derived-api"));
    let copy = named_slice(ns, "imported-member1-api-a");
    assert_eq!(m2.until_like(&copy, endpoints(7)).label("kubernetes.io/service-name"), "derived-api");
    m1.patch(&original, endpoints(8));
    m2.until_like(&copy, endpoints(8));

    let foreign = hub.create(&service(ns, "derived-taken").with_spec(json!({"selector": {"app": "other"}})));
    let [_, clashing] = export_and_import(ns, "taken");
    hub.until_warning(&hub.create(&clashing), &["derived-taken exists"]);
    assert_eq!(hub.get(&foreign), foreign);
}
