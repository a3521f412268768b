//! Runs a namespace's workloads as processes on this machine, in place of a kubelet.
//!
//! A pod's address is its Service's ClusterIP, which is a loopback one, so what is rendered to call a Service reaches
//! the process unchanged. Only the paths of mounts and the addresses to listen at are rewritten.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use keelson_runtime::{
    api,
    client::{Connection, Fence},
};
use tempfile::TempDir;

use crate::harness::*;

/// The timeout is long because several servers start one after another.
const TIMEOUT: Duration = Duration::from_secs(180);

/// A child process. It is killed when this is dropped, and when the tests' own process ends.
pub(crate) struct Process {
    child: Child,
    watchdog: Child,
    log: PathBuf,
}

impl Process {
    pub(crate) fn spawn(words: &[impl AsRef<str>], log: &Path) -> Self {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", "read -r line; kill -s KILL 0"]).process_group(0).stdin(Stdio::piped());
        let watchdog = watchdog.spawn().unwrap();
        let open = || File::options().create(true).append(true).open(log).unwrap();
        let mut command = Command::new(program(words[0].as_ref()));
        command
            .args(words[1..].iter().map(AsRef::as_ref))
            .env_clear()
            .stdin(Stdio::null())
            .stdout(open())
            .stderr(open());
        Self {
            child: command.process_group(watchdog.id().try_into().unwrap()).spawn().unwrap(),
            watchdog,
            log: log.into(),
        }
    }

    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` first closes the watchdog's stdin, which is its signal to act.
        let _ = (self.watchdog.wait(), self.child.wait());
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("{} ends:\n  {}", self.log.display(), lines[lines.len().saturating_sub(12)..].join("\n  "));
        }
    }
}

/// Finds a server's binary where the sandbox has found or installed it.
fn program(name: &str) -> PathBuf {
    if name == "keelson" {
        return env!("CARGO_BIN_EXE_keelson").into();
    }
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let installed = fs::read_dir(cache.join("keelson")).into_iter().flatten().map(|it| it.unwrap().path().join("bin"));
    let lists = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(env::var_os);
    let folders = lists.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>()).chain(installed);
    folders.map(|folder| folder.join(name)).find(|path| path.is_file()).unwrap_or_else(|| panic!("no {name} is found"))
}

pub(crate) fn file_in(secret: &Value, name: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][name].text()).unwrap()).unwrap()
}

/// Writes the status of a workload whose one pod is up to date.
pub(crate) fn report(host: &Server, workload: &Value, is_ready: bool) {
    let generation = &workload["metadata"]["generation"];
    let ready = u8::from(is_ready);
    let status = json!({"observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "readyReplicas": ready});
    host.patch_status(workload, status);
}

pub(crate) struct Kubelet<'a> {
    host: &'a Server,
    ns: &'a str,
    /// Each workload's process, and the template that it was started from.
    pods: BTreeMap<String, (Value, Process)>,
    folder: TempDir,
}

impl<'a> Kubelet<'a> {
    pub(crate) fn new(host: &'a Server, ns: &'a str) -> Self {
        Self { host, ns, pods: BTreeMap::new(), folder: tempfile::tempdir().unwrap() }
    }

    #[track_caller]
    pub(crate) fn run_until(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed() < TIMEOUT, "gave up waiting until {what}");
            self.sync();
            thread::sleep(Duration::from_millis(500));
        }
    }

    fn sync(&mut self) {
        let services = self.host.list(&object("v1", "Service", self.ns, ""), "");
        for service in services.iter().filter(|service| service["spec"]["type"] == "LoadBalancer") {
            let status = json!({"loadBalancer": {"ingress": [{"ip": service["spec"]["clusterIP"]}]}});
            self.host.patch_status(&object("v1", "Service", self.ns, service.name()), status);
        }
        let of_kind = |kind| {
            let like = object("apps/v1", kind, self.ns, "");
            self.host.list(&like, "").into_iter().map(|item| like.with(item)).collect::<Vec<_>>()
        };
        let workloads = [of_kind("StatefulSet"), of_kind("Deployment")].concat();
        self.pods.retain(|name, _| workloads.iter().any(|workload| workload.name() == name));
        for workload in workloads.iter().filter(|workload| workload["spec"]["paused"] != true) {
            let name = workload.name();
            let template = &workload["spec"]["template"];
            let address = address_of(&template["metadata"]["labels"], &services);
            if self.pods.get(name).is_none_or(|(started_from, _)| started_from != template) {
                self.pods.remove(name);
                self.pods.insert(name.into(), (template.clone(), self.start(name, template, address, &services)));
            }
            let (_, process) = self.pods.get_mut(name).unwrap();
            assert_eq!(process.status(), None, "{name} has crashed");
            report(
                self.host,
                workload,
                passes(&template["spec"]["containers"][0]["readinessProbe"]["httpGet"], address),
            );
        }
    }

    fn start(&self, name: &str, template: &Value, address: &str, services: &[Value]) -> Process {
        let root = self.folder.path().join(name);
        let pod = &template["spec"];
        let container = &pod["containers"][0];
        let mut rewrites = vec![
            ("$(POD_NAME)", format!("{name}-0")),
            ("$(POD_IP)", address.into()),
            ("0.0.0.0", address.into()),
            ("127.0.0.1", address.into()),
            ("address=:", format!("address={address}:")),
        ];
        // The manager is behind two Services, and listens at the address of each.
        let own =
            services.iter().filter(|service| template["metadata"]["labels"].resembles(&service["spec"]["selector"]));
        let ports: Vec<_> =
            own.map(|service| (format!("address=:{}", service["spec"]["ports"][0]["port"]), service)).collect();
        for (flag, service) in &ports {
            rewrites.insert(4, (flag, flag.replace('=', &format!("={}", service["spec"]["clusterIP"].text()))));
        }
        let mut mounts = Vec::new();
        for mount in container["volumeMounts"].items() {
            let folder = root.join(mount["name"].text());
            fs::create_dir_all(&folder).unwrap();
            let volume = pod["volumes"].items().iter().find(|volume| volume["name"] == mount["name"]);
            let source = volume.map_or(&Value::Null, |volume| &volume["secret"]);
            for item in source["items"].items() {
                let secret = self.host.get(&object("v1", "Secret", self.ns, source["secretName"].text()));
                fs::write(folder.join(item["path"].text()), file_in(&secret, item["key"].text())).unwrap();
            }
            mounts.push((format!("={}/", mount["mountPath"].text()), format!("={}/", folder.display())));
        }
        rewrites.extend(mounts.iter().map(|(from, to)| (from.as_str(), to.clone())));
        let rewrite =
            |word: &Value| rewrites.iter().fold(word.text().to_owned(), |word, (from, to)| word.replace(from, to));
        Process::spawn(&container["command"].items().iter().map(rewrite).collect::<Vec<_>>(), &root.join("log"))
    }
}

fn passes(probe: &Value, address: &str) -> bool {
    let url = format!("{}://{address}:{}", probe["scheme"].text().to_lowercase(), probe["port"]);
    let mut config = kube::Config::new(url.parse().unwrap());
    // A kubelet checks no certificate either.
    config.accept_invalid_certs = true;
    config.root_cert = Some(Vec::new());
    let ask =
        async { api::get(&Connection::new(&config, None, Fence::open()).unwrap(), probe["path"].text(), "*/*").await };
    block_on(ask).is_ok()
}

/// A pod that no Service selects shares the address of one in its control plane.
fn address_of<'a>(labels: &Value, services: &'a [Value]) -> &'a str {
    const INSTANCE: &str = "app.kubernetes.io/instance";
    let mut addressed = services.iter().filter(|service| service["spec"]["clusterIP"] != "None");
    let own = addressed.clone().find(|service| labels.resembles(&service["spec"]["selector"]));
    let service = own.or_else(|| addressed.find(|service| *service.label(INSTANCE) == labels[INSTANCE]));
    service.unwrap()["spec"]["clusterIP"].text()
}
