//! The servers and the manager that tests share, and one test's access to them.

use std::{
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::{
        Once, OnceLock,
        atomic::{AtomicU32, AtomicUsize, Ordering},
    },
    thread,
};

use keelson_sandbox::Sandbox;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard, RwLock, RwLockReadGuard};
use serde_json::{Value, json};

use super::{
    Background, Exclusive, Json, KEELSON, Manager, Outcome, Server, block_on, eventually, keelson, objects::*,
    process::command, start_sandbox, wait::retry,
};

const SENTINELS: &str = "sentinels";

/// There are two sets of servers, because an exclusive test mostly waits and another can run on the other set
/// meanwhile.
static ENVIRONMENTS: [Environment; 2] = [const { Environment::new() }; 2];

pub(super) struct Environment {
    lock: RwLock<()>,
    pub(super) manager: Mutex<Option<Manager>>,
    sandbox: OnceLock<&'static Sandbox>,
    setup: Once,
}

impl Environment {
    const fn new() -> Self {
        Self { lock: RwLock::new(()), manager: Mutex::new(None), sandbox: OnceLock::new(), setup: Once::new() }
    }

    /// Locks the first environment that is free. If none is, callers queue for them in rotation. An environment is
    /// started on first use.
    fn take<Guard>(
        try_lock: fn(&'static RwLock<()>) -> Option<Guard>,
        lock: fn(&'static RwLock<()>) -> Guard,
    ) -> (&'static Self, Guard) {
        static WAITS: AtomicUsize = AtomicUsize::new(0);
        let free = ENVIRONMENTS.iter().find_map(|environment| Some((environment, try_lock(&environment.lock)?)));
        let (environment, guard) = free.unwrap_or_else(|| {
            let environment = &ENVIRONMENTS[WAITS.fetch_add(1, Ordering::Relaxed) % ENVIRONMENTS.len()];
            (environment, lock(&environment.lock))
        });
        environment.setup.call_once(|| {
            let fleet = Fleet::connect(environment, None);
            fleet.start_manager(&[]);
            block_on(fleet.hub.cluster.start_controllers()).unwrap();
            [&fleet.m1, &fleet.m2].into_iter().for_each(|member| fleet.join_and_wait(member));
            fleet.create_namespace(SENTINELS);
        });
        (environment, guard)
    }

    fn sandbox(&self) -> &'static Sandbox {
        self.sandbox.get_or_init(|| start_sandbox(3))
    }
}

pub(crate) struct Fleet {
    pub(crate) hub: Server,
    pub(crate) m1: Server,
    pub(crate) m2: Server,
    /// `member3`, which has not joined.
    pub(crate) spare: Server,
    /// The test's namespace. Its name is unique, so cluster-scoped objects take it too.
    pub(crate) ns: String,
    pub(super) environment: &'static Environment,
    lock: Option<RwLockReadGuard<'static, ()>>,
}

impl Fleet {
    /// A fleet that other tests use at the same time.
    pub(crate) fn shared() -> Self {
        let (environment, lock) = Environment::take(RwLock::try_read, RwLock::read);
        let fleet = Self::connect(environment, Some(lock));
        fleet.create_namespace(&fleet.ns);
        fleet
    }

    /// A fleet that no other test uses until this one is dropped.
    pub(crate) fn exclusive() -> Exclusive {
        let (environment, lock) = Environment::take(RwLock::try_write, RwLock::write);
        let fleet = Exclusive::new(lock, Self::connect(environment, None));
        fleet.create_namespace(&fleet.ns);
        fleet
    }

    fn connect(environment: &'static Environment, lock: Option<RwLockReadGuard<'static, ()>>) -> Self {
        static TESTS: AtomicU32 = AtomicU32::new(0);
        let member = |index: usize| Server::new(&environment.sandbox().members()[index]);
        let ns = format!("test-{:03}", TESTS.fetch_add(1, Ordering::Relaxed));
        Self {
            hub: Server::new(environment.sandbox().hub()),
            m1: member(0),
            m2: member(1),
            spare: member(2),
            ns,
            environment,
            lock,
        }
    }

    /// The hub, the two members that have joined, and the test's namespace.
    pub(crate) fn parts(&self) -> (&Server, &Server, &Server, &str) {
        (&self.hub, &self.m1, &self.m2, &self.ns)
    }

    /// Creates a namespace on the hub, and waits for it in both members.
    #[track_caller]
    pub(crate) fn create_namespace(&self, name: &str) {
        let namespace = self.hub.create(&namespace(name));
        self.m1.until_present(&namespace);
        self.m2.until_present(&namespace);
    }

    /// Sends a new policy and template to both members and waits for their status, so that the manager has dealt with
    /// what came before.
    #[track_caller]
    pub(crate) fn flush(&self) {
        self.flush_to(BOTH);
    }

    #[track_caller]
    pub(crate) fn flush_to(&self, clusters: &[&str]) {
        static SENT: AtomicU32 = AtomicU32::new(0);
        // The queues serve new changes first, so the sentinel could otherwise overtake a backlog.
        self.until_queues_drain();
        let name = format!("{}-{}", self.ns, SENT.fetch_add(1, Ordering::Relaxed));
        self.hub.propagate(&config_map(SENTINELS, &name), on(clusters));
        self.until_queues_drain();
    }

    #[track_caller]
    pub(super) fn until_queues_drain(&self) {
        eventually("the queues are empty", || self.manager().metrics().sum("workqueue_depth", &[]) == Some(0.0));
    }

    /// Installs a custom object's CRD in a member, and waits until its Cluster lists the API.
    #[track_caller]
    pub(crate) fn enable_api(&self, member: &Server, custom: &Value) {
        member.install(&crd_of(custom));
        self.hub.until(&cluster(member.name()), "lists the new API", |cluster| {
            cluster["status"]["apiEnablements"].items().iter().any(|api| api["groupVersion"] == custom["apiVersion"])
        });
    }

    /// Runs `keelson` on the hub, in the test's namespace.
    #[track_caller]
    pub(crate) fn keelson(&self, args: &[&str]) -> Outcome {
        self.keelson_in_background(args).finish()
    }

    pub(crate) fn keelson_in_background(&self, args: &[&str]) -> Background {
        Background::spawn(
            command(KEELSON.as_ref()).env("KUBECONFIG", self.hub.kubeconfig()).args(args).args(["-n", &self.ns]),
        )
    }

    /// Runs `kubectl` on the hub, in the test's namespace. The test must delete what it creates this way.
    #[track_caller]
    pub(crate) fn kubectl(&self, args: &[&str]) -> Outcome {
        let cache = self.environment.sandbox().folder().join("kubectl");
        let place = ["--kubeconfig", self.hub.kubeconfig(), "-n", &self.ns];
        Background::spawn(command(self.kubectl_path()).env("KUBECACHEDIR", cache).args(args).args(place)).finish()
    }

    pub(crate) fn kubectl_path(&self) -> &'static Path {
        self.environment.sandbox().kubectl().expect("there is no kubectl beside the servers")
    }

    /// Other tests wait while the guard is held.
    pub(crate) fn manager(&self) -> MappedMutexGuard<'static, Manager> {
        MutexGuard::map(self.environment.manager.lock(), |manager| manager.as_mut().expect("the manager was stopped"))
    }

    pub(super) fn spawn_manager(&self, hub: &Server, flags: &[&str]) -> Manager {
        Manager::spawn(hub, flags, &self.environment.sandbox().logs())
    }

    #[track_caller]
    pub(super) fn start_manager(&self, flags: &[&str]) {
        self.environment.manager.lock().insert(self.spawn_manager(&self.hub, flags)).until_ready();
    }

    /// Runs `keelson join` or `keelson unjoin`.
    #[track_caller]
    pub(super) fn membership(&self, verb: &str, name: &str, member: &Server, flags: &[&str]) -> Outcome {
        let args = [verb, name, "--kubeconfig", self.hub.kubeconfig(), "--cluster-kubeconfig", member.kubeconfig()];
        keelson(&[&args, flags].concat())
    }

    #[track_caller]
    pub(super) fn join_and_wait(&self, member: &Server) {
        self.membership("join", member.name(), member, &[]).succeeds();
        self.hub.until_schedulable(member.name());
    }

    /// Deletes what the test created. It fails if that leaves a Work behind.
    pub(super) fn clean(&self) {
        [&self.spare, &self.m2, &self.m1, &self.hub].into_iter().for_each(Server::delete_created);
        let bindings = binding_of(&config_map(&self.ns, ""));
        let works = object("work.karmada.io/v1alpha1", "Work", "", "");
        retry(|| {
            // The garbage collector takes up to 30 s to learn of a new kind of template.
            let custom = |binding: &Value| binding["spec"]["resource"]["apiVersion"].text().contains(&self.ns);
            self.hub.list(&bindings, "").into_iter().filter(custom).for_each(|binding| self.hub.delete(&binding));

            let bound =
                [BINDING_ID, CLUSTER_BINDING_ID].map(|id| self.hub.list(&works, &format!("labelSelector={id}")));
            let manifest = |work: &Value| work["spec"]["workload"]["manifests"][0].clone();
            let is_ours = |it: Value| it["kind"] != "Namespace" && it["metadata"].to_string().contains(&self.ns);
            match bound.iter().flatten().find(|work| is_ours(manifest(work))) {
                Some(work) => Err(format!("the Work {}/{} goes with its template", work.namespace(), work.name())),
                None => Ok(()),
            }
        });
        self.stop_propagating_namespace();
    }

    /// Removes the namespace's Works, which would otherwise pile up and slow every manager start and every join.
    /// Deleting the namespace itself would take longer.
    fn stop_propagating_namespace(&self) {
        let hub = &self.hub;
        let home = namespace(&self.ns);
        if !hub.get(&home).is_alive() {
            return;
        }
        hub.patch(&home, json!({"metadata": {"labels": {"namespace.karmada.io/skip-auto-propagation": "true"}}}));
        for work in BOTH.iter().map(|member| hub.get(&work_of(&home, member))).filter(Json::is_alive) {
            hub.patch(&work, json!({"spec": {"preserveResourcesOnDeletion": true}}));
            hub.delete(&work);
            eventually("the namespace's Work goes", || hub.get(&work)["metadata"]["uid"] != work["metadata"]["uid"]);
        }
    }

    /// Runs a clean-up that may fail, even while a failed test unwinds.
    pub(super) fn finish(&self, clean_up: impl FnOnce()) {
        let has_failed = thread::panicking();
        let log = self.environment.manager.lock().as_ref().map(Manager::log).unwrap_or_default();
        let outcome = panic::catch_unwind(AssertUnwindSafe(clean_up));
        if has_failed || outcome.is_err() {
            let lines: Vec<_> = log.lines().collect();
            eprintln!("This was {}. The manager's log ends:", self.ns);
            lines[lines.len().saturating_sub(25)..].iter().for_each(|line| eprintln!("  {line}"));
        }
        if !has_failed {
            outcome.unwrap_or_else(|failure| panic::resume_unwind(failure));
            assert!(!log.contains("panicked"), "the manager panicked:\n{log}");
        }
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        // Only a shared fleet holds a lock here. `Exclusive` cleans up in its own `Drop`.
        if self.lock.is_some() {
            self.finish(|| self.clean());
        }
    }
}
