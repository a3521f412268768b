//! Random edits, commands and faults, against a model of which cluster may run what.
//!
//! The stages run in a random order, and crash after a random write. The model knows only what the user did: `a` is the
//! canary, every other cluster needs an approval, and a pause lets nothing new out.

use std::collections::BTreeSet;

use keelson_core::{
    object::{ObjectExt, names::execution_namespace},
    rollout::{Phase, RolloutCommand},
    work,
};
use keelson_state::HubView;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    hub::{Hub, Report},
    objects::*,
};

const CLUSTERS: [&str; 4] = ["a", "b", "c", "d"];

#[derive(Clone, Debug)]
enum Step {
    EditImage {
        is_bad: bool,
    },
    EditSettings,
    Scale(i32),
    /// Which of [`CLUSTERS`] the policy names.
    Place([bool; 4]),
    Cordon(usize, bool),
    SetReady(usize, bool),
    Join,
    LoseRevision(usize),
    Command(RolloutCommand),
    Report,
    Wait(i64),
    /// One template's stages, and a crash after so many writes.
    Reconcile(usize, usize),
    Settle,
}

fn step() -> impl Strategy<Value = Step> {
    let commands = [
        RolloutCommand::Approve(None),
        RolloutCommand::Approve(None),
        RolloutCommand::Pause,
        RolloutCommand::Resume,
        RolloutCommand::Resume,
        RolloutCommand::Undo,
        RolloutCommand::Defer("b".into()),
    ];
    prop_oneof![
        3 => proptest::bool::weighted(0.25).prop_map(|is_bad| Step::EditImage { is_bad }),
        2 => Just(Step::EditSettings),
        2 => (0..5).prop_map(|count| Step::Scale(count * count)),
        3 => any::<[bool; 4]>().prop_map(Step::Place),
        1 => (0..3usize, any::<bool>()).prop_map(|(cluster, is_set)| Step::Cordon(cluster, is_set)),
        1 => (0..3usize, any::<bool>()).prop_map(|(cluster, is_set)| Step::SetReady(cluster, is_set)),
        1 => Just(Step::Join),
        1 => any::<usize>().prop_map(Step::LoseRevision),
        4 => proptest::sample::select(commands.to_vec()).prop_map(Step::Command),
        6 => Just(Step::Report),
        4 => proptest::sample::select(vec![10, 10, 100]).prop_map(Step::Wait),
        8 => (0..2usize, 1..5usize).prop_map(|(template, writes)| Step::Reconcile(template, writes)),
        6 => Just(Step::Settle),
    ]
}

fn settings() -> Value {
    config_map("settings")
}

/// An image, or the settings' value. Each is used by one edit only.
fn version_of(manifest: &Value) -> String {
    let image = manifest["spec"]["template"]["spec"]["containers"][0]["image"].as_str();
    image.unwrap_or(manifest.str_at(&["data", "from"])).into()
}

struct Model {
    hub: Hub,
    edits: u32,
    approved: BTreeSet<String>,
    is_paused: bool,
    /// The versions that were written during a pause that still lasts.
    held: BTreeSet<String>,
}

impl Model {
    async fn new(strategy: Value, is_divided: bool, is_claimed: bool) -> Self {
        let stages =
            json!([{"name": "canary", "clusters": {"clusterNames": ["a"]}}, {"name": "production", "approval": true}]);
        let strategy = patched(json!({"stages": stages, "progressDeadlineSeconds": 60}), strategy);
        let main = if is_divided { dividing_policy(&CLUSTERS) } else { policy(&CLUSTERS) };
        let reach = if is_claimed { selecting_config_maps_too() } else { json!({"spec": {"propagateDeps": true}}) };
        let hub = Hub::new([
            patched(web(), mounting("settings")),
            settings(),
            patched(patched(main, following("careful")), reach),
            rollout_strategy("careful", strategy),
        ]);
        let mut model = Self { hub, edits: 1, approved: BTreeSet::new(), is_paused: false, held: BTreeSet::new() };
        model.approved = model.latest();
        model.run().await;
        model
    }

    fn latest(&self) -> BTreeSet<String> {
        [web(), settings()].iter().map(|template| version_of(&self.hub.template(template))).collect()
    }

    fn edit(&mut self, template: &Value, patch: impl Fn(String) -> Value) {
        self.edits += 1;
        self.hub.edit(template, patch(self.edits.to_string()));
        self.held.extend(self.is_paused.then(|| version_of(&self.hub.template(template))));
    }

    async fn take(&mut self, step: Step) {
        match step {
            Step::EditImage { is_bad } => {
                self.edit(&web(), |edit| image(&format!("{}:{edit}", if is_bad { "bad" } else { "web" })));
            }
            Step::EditSettings => self.edit(&settings(), |edit| json!({"data": {"from": edit}})),
            Step::Scale(count) => self.hub.edit(&web(), replicas(count)),
            Step::Place(chosen) => {
                let names = CLUSTERS.iter().zip(chosen).filter(|(_, is_chosen)| *is_chosen).map(|(name, _)| *name);
                self.hub.edit(&policy(&[]), placed_on(&names.chain(["absent"]).collect::<Vec<_>>()));
            }
            Step::Cordon(index, is_set) => self.hub.edit(&cluster(CLUSTERS[index]), cordoned(is_set)),
            Step::SetReady(index, is_ready) => {
                let ready = condition("Ready", if is_ready { "True" } else { "False" }, "");
                self.hub.edit(&cluster(CLUSTERS[index]), json!({"status": {"conditions": [ready]}}));
            }
            Step::Join => {
                self.hub.create(cluster("d"));
                self.hub.create(namespace(&execution_namespace("d")));
            }
            Step::LoseRevision(index) => {
                let mut keys = self.hub.view.revisions().all_keys();
                keys.sort();
                keys.get(index % keys.len().max(1)).inspect(|key| self.hub.view.revisions.remove(key));
            }
            Step::Command(command) => self.command(command).await,
            Step::Report => {
                for work in self.hub.view.works().all() {
                    let manifest = work::manifest_of(&work).unwrap();
                    let report =
                        if version_of(&manifest).contains("bad") { Report::Unhealthy } else { Report::Healthy };
                    self.hub.report(&manifest, work::cluster_of(&work).unwrap(), report);
                }
            }
            Step::Wait(seconds) => self.hub.wait(seconds),
            Step::Reconcile(index, writes) => {
                let id = self.hub.template_ids().into_iter().nth(index).unwrap();
                if self.hub.reconcile(&id, writes).await.writes.len() == writes {
                    self.hub.clock.watching_since = self.hub.clock.now;
                }
            }
            Step::Settle => drop(self.hub.settle().await),
        }
        self.check();
    }

    /// The command line first waits for the rollout to have seen the latest edits.
    async fn command(&mut self, command: RolloutCommand) {
        self.hub.settle().await;
        self.check();
        if self.hub.steer(&web(), command.clone()).await.is_err() {
            return;
        }
        match command {
            RolloutCommand::Approve(_) => self.approved.extend(self.latest()),
            RolloutCommand::Pause => self.is_paused = true,
            RolloutCommand::Resume => (self.is_paused, self.held) = (false, BTreeSet::new()),
            RolloutCommand::Defer(_) | RolloutCommand::Undo => {}
        }
    }

    fn check(&self) {
        for work in self.hub.view.works().all() {
            let (cluster, version) = (work::cluster_of(&work).unwrap(), version_of(&work::manifest_of(&work).unwrap()));
            let is_allowed = !self.held.contains(&version) && (cluster == "a" || self.approved.contains(&version));
            assert!(is_allowed, "{cluster} was given {version}: {:?}", self.hub.rollout(&web()));
        }
    }

    async fn run(&mut self) {
        for step in [Step::Settle, Step::Report, Step::Settle, Step::Wait(10)].into_iter().cycle().take(16) {
            self.take(step).await;
        }
    }

    /// Whatever has happened, a good edit reaches every cluster once the faults are over and it is approved.
    async fn recover(&mut self) {
        let repairs = (0..3).flat_map(|index| [Step::Cordon(index, false), Step::SetReady(index, true)]);
        let edits = [Step::Join, Step::Place([true; 4]), Step::Scale(16), Step::Command(RolloutCommand::Resume)];
        for step in repairs.chain(edits).chain([Step::EditImage { is_bad: false }]) {
            self.take(step).await;
        }
        self.run().await;
        self.command(RolloutCommand::Approve(None)).await;
        self.run().await;
        let rollout = self.hub.rollout(&web());
        assert_eq!(rollout.phase, Phase::Complete, "{rollout:?}");
        for target in &self.hub.binding(&web()).spec.clusters {
            let copies = [web(), settings()].map(|template| self.hub.copy(&template, &target.name));
            let versions: BTreeSet<_> = copies.iter().flatten().map(version_of).collect();
            assert_eq!(versions, self.latest(), "in {}: {rollout:?}", target.name);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(48, |cases| cases.parse().unwrap()),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_cluster_ever_gets_a_version_that_it_was_not_allowed(
        [is_one_release, rolls_back, defers, is_divided, is_claimed] in any::<[bool; 5]>(),
        steps in proptest::collection::vec(step(), 0..60),
    ) {
        let strategy = json!({
            "scope": if is_one_release { "Policy" } else { "Workload" },
            "onFailure": if rolls_back { "Rollback" } else { "Pause" },
            "deferClusters": if defers { vec!["Cordoned", "NotReady"] } else { vec![] },
        });
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let mut model = Model::new(strategy, is_divided, is_claimed).await;
            for step in steps {
                model.take(step).await;
            }
            model.recover().await;
        });
    }
}
