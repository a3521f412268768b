use std::{path::Path, time::Duration};

use keelson_api::policy::ClusterPurgeMode;
use keelson_cli::{flags::gates, program};
use keelson_controllers::{Backoff, Controller, DuplicatedStatus, Options, RateLimit, Scope, WhenNoClusterFits};

use super::Args;
use crate::cli::{self, Command};

fn parse(line: &str) -> Result<Args, String> {
    match cli::parse(["keelson", "manager"].into_iter().chain(line.split_whitespace())) {
        Ok(cli::Cli { command: Command::Manager(args), .. }) => Ok(*args),
        Ok(_) => panic!("not the manager"),
        Err(error) => Err(program::usage_error_message(&error)),
    }
}

fn try_options(line: &str) -> Result<Options, String> {
    parse(line)?.options().map_err(|error| format!("{error:#}"))
}

fn options(line: &str) -> Options {
    try_options(line).unwrap_or_else(|error| panic!("{line}: {error}"))
}

#[test]
fn with_no_flags_only_the_addresses_differ_from_the_librarys_defaults() {
    let mut given = options("");
    assert_eq!(given.metrics_address.take().unwrap().port(), 8080);
    assert_eq!(given.health_address.take().unwrap().port(), 10357);
    assert_eq!(format!("{given:?}"), format!("{:?}", Options::default()));
    assert!(parse("").unwrap().warnings().is_empty());
}

#[test]
fn the_arguments_of_karmadas_own_deployments_start() {
    let shared = "--kubeconfig=/etc/karmada/config/karmada.config --metrics-bind-address=127.0.0.9:8080";
    let manifests = "--feature-gates=AllAlpha=true,AllBeta=true --logging-format=json --v=4";
    let chart = "--leader-elect-resource-namespace=karmada-system --v=2";
    let controllers = "--cluster-status-update-frequency=10s --health-probe-bind-address=127.0.0.9:10357";
    let scheduler = "--health-probe-bind-address=127.0.0.9:10351 --enable-scheduler-estimator=true
        --scheduler-estimator-ca-file=/etc/karmada/pki/ca.crt --scheduler-estimator-cert-file=/etc/karmada/pki/tls.crt
        --scheduler-estimator-key-file=/etc/karmada/pki/tls.key";
    let extras =
        "--controllers=*,hpaScaleTargetMarker,deploymentReplicasSyncer --enable-no-execute-taint-eviction=true";
    let cases = [
        (format!("{shared} {controllers} {manifests} {extras}"), true, 1, 0),
        (format!("{shared} {scheduler} {manifests}"), true, 3, 3),
        (format!("{shared} {controllers} {chart} --controllers=*"), false, 3, 0),
        (format!("{shared} {scheduler} {chart}"), false, 3, 3),
    ];
    for (line, gates, left_off, warnings) in cases {
        let options = options(&line);
        assert_eq!(options.metrics_address, "127.0.0.9:8080".parse().ok());
        assert_eq!(options.controllers.len(), Controller::ALL.len() - left_off, "{line}");
        assert_eq!(
            [options.preemption, options.failover.enabled, options.failover.state_injection],
            [gates; 3],
            "{line}"
        );
        assert_eq!(parse(&line).unwrap().warnings().len(), warnings, "{line}");
    }
}

#[test]
fn each_flag_reaches_its_option() {
    let options = options(
        "--system-namespace ops --health-probe-bind-address=0 --scheduler-name=mine --enable-empty-workload-propagation
         --when-no-cluster-fits=withdraw --duplicated-status=slowest --kube-api-qps=0.5 --kube-api-burst=2
         --cluster-api-qps=3 --cluster-api-burst=4 --cluster-status-update-frequency=1s --cluster-success-threshold=0
         --cluster-failure-threshold=1m30s --cluster-removal-patience=1.5h --leader-elect-resource-namespace=locks
         --leader-elect-resource-name=my.lease --leader-elect-lease-duration=9s --leader-elect-renew-deadline=8s
         --leader-elect-retry-period=7s --concurrent-propagation-policy-syncs=1
         --concurrent-cluster-propagation-policy-syncs=2 --concurrent-resource-template-syncs=3
         --concurrent-resourcebinding-syncs=4 --concurrent-clusterresourcebinding-syncs=1 --concurrent-work-syncs=5
         --concurrent-namespace-syncs=6 --concurrent-cluster-syncs=7 --rate-limiter-base-delay=1m
         --feature-gates=PropagateDeps=false,MultiplePodTemplatesScheduling=true",
    );
    assert_eq!((&*options.system_namespace, &*options.scheduler_name, options.health_address), ("ops", "mine", None));
    assert!(options.propagate_empty_workloads && options.components && !options.dependencies);
    assert_eq!(options.when_no_cluster_fits, WhenNoClusterFits::Withdraw);
    assert_eq!(options.duplicated_status, DuplicatedStatus::Slowest);
    assert_eq!(options.hub_rate_limit, RateLimit { per_second: 0.5, burst: 2 });
    assert_eq!(options.member_rate_limit, RateLimit { per_second: 3.0, burst: 4 });
    assert_eq!(options.backoff, Backoff { base: Duration::from_secs(60), max: Duration::from_secs(60) });

    let clusters = options.clusters;
    let workers = options.concurrency;
    let election = options.leader_election.unwrap();
    let periods =
        [clusters.status_period, clusters.success_threshold, clusters.failure_threshold, clusters.removal_patience];
    assert_eq!(periods, [1, 0, 90, 5400].map(Duration::from_secs));
    let counts =
        [workers.policies, workers.templates, workers.bindings, workers.works, workers.namespaces, workers.clusters];
    assert_eq!(counts, [2, 3, 4, 5, 6, 7]);
    assert_eq!((election.namespace.as_deref(), &*election.scheduler_lease), (Some("locks"), "my.lease"));
    let timing = election.timing;
    assert_eq!([timing.duration, timing.renew_deadline, timing.retry_period], [9, 8, 7].map(Duration::from_secs));
}

#[test]
fn booleans_are_spelled_as_in_go_and_the_last_wins() {
    let cases = [
        ("--leader-elect", true),
        ("--leader-elect=false", false),
        ("--leader_elect=F", false),
        ("--leader-elect=0 --leader-elect -v 2 -v=3 --v 4", true),
        ("--leader-elect=True --leader-elect=FALSE --leader-elect-renew-deadline=1h", false),
    ];
    for (line, elects) in cases {
        assert_eq!(options(line).leader_election.is_some(), elects, "{line}");
    }
}

#[test]
fn a_list_replaces_its_default_and_then_grows() {
    let scope = |line| format!("{:?}", options(line).scope);
    let expected = |apis, names: &[&str]| {
        format!("{:?}", Scope::new(apis, &names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap())
    };
    assert_eq!(scope("--skipped-propagating-namespaces= --skipped-propagating-apis=batch"), expected("batch", &[]));
    assert_eq!(
        scope("--skipped-propagating-namespaces=a,b --skipped-propagating-namespaces c"),
        expected("", &["a", "b", "c"])
    );
}

#[test]
fn a_controllers_first_mention_decides() {
    let all_but = |left_out| Options::default().controllers.into_iter().filter(|one| *one != left_out).collect();
    let cases: [(_, Vec<_>); 5] = [
        ("--controllers=*,-namespace", all_but(Controller::Namespace)),
        ("--controllers -binding,binding --controllers *", all_but(Controller::Binding)),
        ("--controllers=execution,-execution", vec![Controller::Execution]),
        ("--controllers=-cluster", Vec::new()),
        ("--controllers=", Vec::new()),
    ];
    for (line, expected) in cases {
        assert_eq!(Vec::from_iter(options(line).controllers), expected, "{line}");
    }
}

#[test]
fn the_failover_and_monitor_flags_reach_their_options() {
    let given = options(
        "--feature-gates=Failover=true --enable-no-execute-taint-eviction --resource-eviction-rate=0
         --no-execute-taint-eviction-purge-mode=Directly --graceful-eviction-timeout=1s --cluster-monitor-period=2s
         --cluster-monitor-grace-period=3s --cluster-startup-grace-period=4s --cluster-cache-sync-timeout=5s",
    );
    let failover = given.failover;
    let clusters = given.clusters;
    assert!(failover.enabled && failover.no_execute_eviction && !failover.state_injection);
    assert_eq!((failover.purge_mode, failover.eviction_rate), (ClusterPurgeMode::Directly, 0.0));
    let monitor = [clusters.monitor_period, clusters.monitor_grace, clusters.startup_grace];
    assert_eq!(monitor, [2, 3, 4].map(Duration::from_secs));
    assert_eq!([failover.graceful_timeout, given.sync_timeout], [1, 5].map(Duration::from_secs));

    assert!(!options("--enable-no-execute-taint-eviction --enable-taint-manager=false").failover.no_execute_eviction);
    assert!(parse("--enable-no-execute-taint-eviction").unwrap().warnings().concat().contains("Failover=true"));
    assert!(!options("--enable-cluster-resource-modeling=false").resource_modeling);
}

#[test]
fn what_has_no_meaning_is_warned_of_once() {
    let line = "--enable-pprof --enable-pprof=false --log_dir /tmp
        --feature-gates=ContextualLogging=true,ContextualLogging=false,PropagateDeps=true";
    let expected = ["--enable-pprof", "--log-dir", "the feature gate ContextualLogging"];
    assert_eq!(parse(line).unwrap().warnings(), expected.map(|name| format!("{name} has no effect in Keelson")));
}

#[test]
fn a_bad_value_is_refused_by_its_flags_name() {
    let cases = "--no-such-flag --leader-elect=maybe --concurrent-work-syncs=0 --kube-api-qps=-1 --kube-api-qps=NaN
        --cluster-api-qps=0 --cluster-api-burst=0 --cluster-status-update-frequency=0s --cluster-failure-threshold=30
        --leader-elect-renew-deadline=15s --leader-elect-retry-period=10s --leader-elect-lease-duration=0
        --leader-elect-resource-name=karmada-controller-manager --system-namespace=Ops --system-namespace=
        --skipped-propagating-namespaces=( --skipped-propagating-apis=a/b/c/d --controllers=*,-nope
        --feature-gates=Nope=true --feature-gates=Failover --feature-gates=Failover=yes --metrics-bind-address=8080
        --when-no-cluster-fits=drop --duplicated-status=max --scheduler-name= --master=ftp://hub --resync-period=soon
        --resource-eviction-rate=-1 --enable-pprof=maybe --no-execute-taint-eviction-purge-mode=Never
        --cluster-monitor-period=0";
    for flag in cases.split_whitespace() {
        let error = try_options(flag).err().unwrap_or_else(|| panic!("{flag} was accepted"));
        assert!(error.contains(flag.split('=').next().unwrap()), "{flag}: {error}");
    }
    assert!(try_options("--rate-limiter-base-delay=2s --rate-limiter-max-delay=1s").is_err());
}

#[test]
fn the_reference_lists_every_flag_controller_and_gate() {
    let page = concat!(
        include_str!("../../../../docs/cli.md"),
        include_str!("../../../../docs/registration.md"),
        include_str!("../../../../docs/admission.md"),
        include_str!("../../../../docs/install.md"),
        include_str!("../../../../docs/operator.md"),
        include_str!("../../../../docs/steering.md"),
        include_str!("../../../../docs/deletion.md"),
        include_str!("../../../../docs/add-ons.md"),
        include_str!("../../../../docs/maintenance.md"),
        include_str!("../../../../docs/debugging.md"),
        include_str!("../../../../docs/migration.md")
    );
    let command = <cli::Cli as clap::CommandFactory>::command();
    let documented = command.get_subcommands().filter(|command| command.get_name() != "up");
    let flags = documented.flat_map(clap::Command::get_arguments).filter_map(clap::Arg::get_long);
    let flags = flags.map(|name| {
        let of_components = ["-image", "-replicas", "-priority-class", "-extra-args"];
        let is_of_component =
            |end: &&str| name.ends_with(end) && (name.starts_with("etcd") || name.starts_with("karmada"));
        of_components.into_iter().find(is_of_component).map_or(format!("`--{name}`"), |end| format!("`--NAME{end}`"))
    });
    let names = gates::names()
        .chain(Controller::ALL.iter().map(|controller| controller.name()))
        .map(|name| format!("`{name}`"));
    assert_eq!(flags.chain(names).filter(|name| !page.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn admission_takes_karmada_webhooks_flags() {
    let flags = "--cert-dir=/pki --tls-private-key-file-name=key.pem --tls-min-version=1.2 --enabled-admission=work
        --allow-no-execute-taint-policy --webhook-cert-validity=1h --webhook-configuration-timeout=1m";
    assert!(options(flags).admission.is_none() && parse(flags).unwrap().warnings().len() == 1);
    let admission = options(&format!("{flags} --webhook-bind-address=127.0.0.1:8443")).admission.unwrap();
    let files = admission.mounted_certificate.unwrap();
    assert_eq!(
        [files.chain, files.key, files.authorities],
        ["/pki/tls.crt", "/pki/key.pem", "/pki/ca.crt"].map(Path::new)
    );
    assert_eq!((admission.address.port(), &*admission.enabled.to_string()), (8443, "mutate-work"));
    assert_eq!([admission.certificate_life, admission.configuration_timeout], [3600, 60].map(Duration::from_secs));
    assert!(admission.allows_tls_1_2 && admission.allows_no_execute_taints);
    assert!(try_options("--enabled-admission=wrok").unwrap_err().contains("mutate-work"));
    assert!(try_options("--webhook-cert-validity=1s").unwrap_err().contains("10s"));
}
