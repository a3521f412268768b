use std::time::Duration;

use keelson_controllers::{AgentOptions, Backoff, RateLimit, ReportSecrets};

use super::Args;
use crate::{logging, program};

#[derive(clap::Parser)]
struct Cli {
    #[command(flatten)]
    agent: Args,
    #[command(flatten)]
    _logging: logging::Args,
}

fn parse(line: &str) -> Result<Args, String> {
    let words = "agent --cluster-name=edge --karmada-kubeconfig=hub".split(' ').chain(line.split_whitespace());
    program::parse::<Cli>(words).map(|cli| cli.agent).map_err(|error| program::usage_error_message(&error))
}

fn try_options(line: &str) -> Result<AgentOptions, String> {
    parse(line)?.options().map_err(|error| error.to_string())
}

fn options(line: &str) -> AgentOptions {
    try_options(line).unwrap_or_else(|error| panic!("{line}: {error}"))
}

#[test]
fn with_no_flags_only_the_addresses_differ_from_the_librarys_defaults() {
    let mut given = options("");
    assert_eq!(given.metrics_address.take().unwrap().port(), 8080);
    assert_eq!(given.health_address.take().unwrap().port(), 10357);
    assert_eq!(format!("{given:?}"), format!("{:?}", AgentOptions::new("edge")));
    assert!(parse("").unwrap().warnings().is_empty());
}

#[test]
fn the_arguments_of_karmadas_own_deployments_start() {
    let shared = "--cluster-name=member3 --cluster-api-endpoint=https://127.0.0.9:6443
        --cluster-status-update-frequency=10s --metrics-bind-address=127.0.0.9:8080";
    let manifest = "--karmada-kubeconfig=/etc/karmada/config/karmada.config --karmada-context=karmada-apiserver
        --health-probe-bind-address=127.0.0.9:10357 --logging-format=json --v=4
        --feature-gates=CustomizedClusterResourceModeling=true,MultiClusterService=true";
    let chart = "--karmada-kubeconfig=/etc/kubeconfig/kubeconfig --leader-elect-resource-namespace=karmada-system
        --health-probe-bind-address=127.0.0.9:10357 --v=2";
    let register = "--karmada-kubeconfig=/etc/kubeconfig/karmada-kubeconfig --cluster-provider= --cluster-region=
        --cluster-zones= --controllers=*,certRotation --proxy-server-address= --cluster-namespace=karmada-cluster
        --leader-elect-resource-namespace=karmada-system --health-probe-bind-address=0.0.0.0:10357 --v=2";
    for own in [manifest, chart, register] {
        let line = format!("{shared} {own}");
        let options = options(&line);
        assert_eq!(
            (&*options.cluster_name, options.api_endpoint.as_deref()),
            ("member3", Some("https://127.0.0.9:6443"))
        );
        assert!(options.executes && options.reflects_status && options.reports_cluster && options.resource_modeling);
        assert_eq!([options.provider, options.region, options.proxy_url], [None, None, None]);
        assert!(parse(&line).unwrap().warnings().is_empty(), "{line}");
    }
}

#[test]
fn each_flag_reaches_its_option() {
    let options = options(
        "--kubeconfig=member --cluster-namespace=keys --proxy-server-address=http://127.0.0.1:1 --cluster-provider=p
         --cluster-region=r --cluster-zones=a,b --cluster-zones=c --controllers=certRotation,workStatus
         --cluster-status-update-frequency=1s --cluster-success-threshold=2s --cluster-failure-threshold=3s
         --cluster-lease-duration=4s --cert-rotation-checking-interval=5s --leader-elect-retry-period=6s
         --leader-elect-renew-deadline=7s --leader-elect-lease-duration=8s --leader-elect-resource-namespace=locks
         --cluster-lease-renew-interval-fraction=0.5 --cert-rotation-remaining-time-threshold=0.75
         --karmada-kubeconfig-namespace=home --enable-cluster-resource-modeling=false --concurrent-work-syncs=3
         --kube-api-qps=1 --kube-api-burst=2 --cluster-api-qps=3 --cluster-api-burst=4 --rate-limiter-base-delay=1s
         --rate-limiter-max-delay=2s",
    );
    let clusters = options.clusters;
    let election = options.leader_election.unwrap();
    let rotation = options.cert_rotation.unwrap();
    let periods = [
        [clusters.status_period, clusters.success_threshold, clusters.failure_threshold, options.lease_duration],
        [rotation.check_period, election.timing.retry_period, election.timing.renew_deadline, election.timing.duration],
    ];
    assert_eq!(periods.concat(), Vec::from_iter((1..=8).map(Duration::from_secs)));
    assert_eq!(
        [options.cluster_namespace, election.namespace, rotation.kubeconfig_namespace],
        ["keys", "locks", "home"]
    );
    assert_eq!(
        [options.proxy_url, options.provider, options.region].map(Option::unwrap),
        ["http://127.0.0.1:1", "p", "r"]
    );
    assert_eq!(options.zones, ["a", "b", "c"]);
    assert_eq!((options.lease_renew_fraction, rotation.remaining_threshold, options.concurrent_works), (0.5, 0.75, 3));
    assert!(options.reflects_status && !options.executes && !options.reports_cluster && !options.resource_modeling);
    assert_eq!(options.hub_rate_limit, RateLimit { per_second: 1.0, burst: 2 });
    assert_eq!(options.member_rate_limit, RateLimit { per_second: 3.0, burst: 4 });
    assert_eq!(options.backoff, Backoff { base: Duration::from_secs(1), max: Duration::from_secs(2) });
}

#[test]
fn only_the_secrets_that_are_named_are_reported() {
    let cases = [
        ("None", false, false),
        ("", false, false),
        ("KubeImpersonator", false, true),
        ("KubeCredentials --report-secrets=KubeImpersonator", true, true),
    ];
    for (list, credentials, impersonator) in cases {
        let reported = options(&format!("--report-secrets={list}")).report_secrets;
        assert_eq!(reported, ReportSecrets { credentials, impersonator }, "{list}");
    }
}

#[test]
fn the_rest_of_karmadas_settings_are_warned_of() {
    let flags = "--concurrent-cluster-syncs=5 --cluster-cache-sync-timeout=2m --resync-period=0 --enable-pprof
        --profiling-bind-address=:6060 --rate-limiter-qps=10 --rate-limiter-bucket-size=100 --logtostderr";
    let line = format!("{flags} --feature-gates=Failover=true");
    let warnings = parse(&line).unwrap().warnings();
    let names = flags.split_whitespace().filter_map(|flag| flag.split('=').next());
    for name in names.chain(["Failover"]) {
        assert_eq!(warnings.iter().filter(|warning| warning.contains(name)).count(), 1, "{name}: {warnings:?}");
    }
}

#[test]
fn a_bad_value_is_refused_by_its_flags_name() {
    let cases = "--cluster-name= --cluster-name=Edge --karmada-kubeconfig= --controllers=binding --report-secrets=All
        --cluster-lease-renew-interval-fraction=1 --cluster-lease-renew-interval-fraction=NaN --cluster-lease-duration=0
        --cert-rotation-remaining-time-threshold=1.5 --cert-rotation-checking-interval=0 --cluster-zones=a/b
        --leader-elect-renew-deadline=1m --scheduler-name=x";
    for flag in cases.split_whitespace() {
        let error = try_options(flag).err().unwrap_or_else(|| panic!("{flag} was accepted"));
        assert!(error.contains(flag.split('=').next().unwrap()), "{flag}: {error}");
    }
}
