//! The stored form of a wide rollout. This is a stored format.
//!
//! A binding's annotations may have 256 KiB between them, and a plain rollout takes about 150 bytes for each cluster. So
//! the clusters of a wide one are put in groups that are alike, which name each cluster once. The list of groups is
//! stored in the record's `packed` field, in the form of [`packing`].

use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{keys::annotation, work::TargetCluster};
use serde::{Deserialize, Serialize};

use super::{
    Rollout, State, Step,
    record::{ClusterRecord, PrunedPlacement, ReleaseObject},
};
use crate::object::{meta::MetaExt, packing};

/// A rollout that fits in this stays plain, so that earlier releases can read whatever they could have written.
pub(super) const MAX_PLAIN_BYTES: usize = 200 << 10;
/// What it may take together with the applied placement, which can name every cluster too.
const MAX_BYTES_WITH_PLACEMENT: usize = 232 << 10;
/// No rollout that names fewer clusters than this can outgrow its room, so it isn't measured.
const MIN_PACKED_CLUSTERS: usize = 200;
/// Thousands of clusters can fail at once, each with a cause of its own.
const MAX_CAUSES: usize = 20;
/// A group's progress is copied for each of its clusters, so a small forged record could otherwise fill the memory.
const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// What some clusters have in common.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// Their step, without its cluster's name, and the number of its run. The steps are in order of their runs, and
    /// within a run in order of their clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<(usize, Step)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<ClusterRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overtaken: Option<String>,
    /// The deleted templates that were placed on them: each one's position in the record's objects, and its replicas.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pruned: Vec<(usize, i32)>,
}

type Group<Name> = (Progress, Vec<Name>);

fn is_within_limit<Name>(groups: &[Group<Name>]) -> bool {
    let expanded_bytes = |(progress, names): &Group<Name>| {
        serde_json::to_vec(progress).map_or(usize::MAX, |json| json.len().saturating_mul(names.len()))
    };
    groups.iter().map(expanded_bytes).fold(0, usize::saturating_add) <= MAX_EXPANDED_BYTES
}

impl ReleaseObject {
    fn pruned_clusters(&self) -> &[TargetCluster] {
        match &self.pruned {
            Some(PrunedPlacement::Only(targets)) => targets,
            Some(PrunedPlacement::WithRelease) | None => &[],
        }
    }

    fn pruned_clusters_mut(&mut self) -> Option<&mut Vec<TargetCluster>> {
        match &mut self.pruned {
            Some(PrunedPlacement::Only(targets)) => Some(targets),
            Some(PrunedPlacement::WithRelease) | None => None,
        }
    }
}

/// How long a plain rollout on this binding may be.
pub(super) fn room_on(binding: &ObjectMeta) -> usize {
    let placement = binding.annotation(annotation::APPLIED_PLACEMENT).unwrap_or_default();
    MAX_BYTES_WITH_PLACEMENT.saturating_sub(placement.len()).min(MAX_PLAIN_BYTES)
}

impl Rollout {
    /// Packs a binding's rollout if it no longer fits beside the applied placement.
    pub(crate) fn make_room(binding: &mut ObjectMeta) {
        let parts = [annotation::ROLLOUT, annotation::RELEASE].map(|key| binding.annotation(key).map_or(0, str::len));
        if parts.iter().sum::<usize>() > room_on(binding)
            && let Some(rollout) = Self::read(binding)
        {
            Self::write(Some(&rollout), binding);
        }
    }

    pub(super) fn packed_if_longer(&self, max_plain_bytes: usize) -> Cow<'_, Self> {
        let pruned: usize = self.record.objects.iter().map(|object| object.pruned_clusters().len()).sum();
        let is_wide = self.steps.len().max(self.record.clusters.len()) + pruned >= MIN_PACKED_CLUSTERS
            && serde_json::to_vec(&(self, &self.record)).is_ok_and(|plain| plain.len() > max_plain_bytes);
        let Some(packed) = is_wide.then(|| self.pack_clusters()).flatten() else { return Cow::Borrowed(self) };
        let mut rest = self.clone();
        rest.steps.clear();
        rest.overtaken.clear();
        rest.record.clusters.clear();
        rest.record.objects.iter_mut().filter_map(ReleaseObject::pruned_clusters_mut).for_each(Vec::clear);
        rest.record.packed = Some(packed);
        Cow::Owned(rest)
    }

    fn pack_clusters(&self) -> Option<String> {
        let mut by_cluster = BTreeMap::<&str, Progress>::new();
        let mut causes = 0;
        for (run, steps) in self.steps.chunk_by(|one, next| one.cluster < next.cluster).enumerate() {
            for step in steps {
                let mut nameless = Step { cluster: String::new(), ..step.clone() };
                causes += usize::from(step.state == State::Failed);
                if causes > MAX_CAUSES {
                    nameless.cause.clear();
                }
                by_cluster.entry(&step.cluster).or_default().step = Some((run, nameless));
            }
        }
        for (name, record) in &self.record.clusters {
            by_cluster.entry(name).or_default().record = Some(record.clone());
        }
        for (name, revision) in &self.overtaken {
            by_cluster.entry(name).or_default().overtaken = Some(revision.clone());
        }
        for (position, object) in self.record.objects.iter().enumerate() {
            for target in object.pruned_clusters() {
                by_cluster.entry(&target.name).or_default().pruned.push((position, target.replicas));
            }
        }
        let mut groups = BTreeMap::<String, Group<&str>>::new();
        for (name, progress) in by_cluster {
            groups.entry(serde_json::to_string(&progress).ok()?).or_insert((progress, Vec::new())).1.push(name);
        }
        let groups = Vec::from_iter(groups.into_values());
        if is_within_limit(&groups) { packing::pack(&groups) } else { None }
    }

    /// `None` if what is packed is damaged.
    pub(super) fn unpacked(mut self) -> Option<Self> {
        let Some(packed) = self.record.packed.take() else { return Some(self) };
        let mut steps = Vec::new();
        for (progress, names) in packing::unpack::<Vec<Group<String>>>(&packed).filter(|it| is_within_limit(it))? {
            for name in names {
                let Progress { step, record, overtaken, pruned } = progress.clone();
                for (position, replicas) in pruned {
                    let targets = self.record.objects.get_mut(position)?.pruned_clusters_mut()?;
                    targets.push(TargetCluster { name: name.clone(), replicas });
                }
                steps.extend(step.map(|(run, step)| (run, Step { cluster: name.clone(), ..step })));
                self.overtaken.extend(overtaken.map(|revision| (name.clone(), revision)));
                self.record.clusters.extend(record.map(|record| (name, record)));
            }
        }
        steps.sort_by(|(run, step), (other_run, other)| (run, &step.cluster).cmp(&(other_run, &other.cluster)));
        *self.steps = steps.into_iter().map(|(_, step)| step).collect();
        for targets in self.record.objects.iter_mut().filter_map(ReleaseObject::pruned_clusters_mut) {
            targets.sort_by(|one, other| one.name.cmp(&other.name));
        }
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;
    use crate::object::{ObjectId, names::digest};

    fn cluster_name(number: usize) -> String {
        format!("store-{number:05}-{}-europe-west", &digest(&number.to_be_bytes())[..4])
    }

    /// Each stage has every third cluster. The first has passed, each cluster at a time of its own, and the second has
    /// `state`.
    fn rollout(clusters: usize, state: State) -> Rollout {
        let mut rollout = Rollout { target: "new".into(), stable: Some("old".into()), ..Default::default() };
        for (first, (stage, state)) in
            [("a", State::Passed), ("b", state), ("c", State::Waiting)].into_iter().enumerate()
        {
            for number in (first..clusters).step_by(3) {
                let cluster = cluster_name(number);
                let seconds = 1_800_000_000 + if first == 0 { number as i64 } else { 0 };
                let since = (state != State::Waiting).then(|| Timestamp::from_second(seconds).unwrap().into());
                let cause = if state == State::Failed {
                    format!("pod {} fails", digest(cluster.as_bytes()))
                } else {
                    String::new()
                };
                let running = Some(if state == State::Waiting { "old" } else { "new" }.into());
                rollout.record.clusters.insert(cluster.clone(), ClusterRecord { running, ..Default::default() });
                rollout.overtaken.extend((number == 2).then(|| (cluster.clone(), "between".into())));
                rollout.steps.push(Step { cluster, stage: stage.into(), state, since, cause, ..Default::default() });
            }
        }
        rollout
    }

    fn stored(rollout: &Rollout) -> ObjectMeta {
        let mut binding = ObjectMeta::default();
        Rollout::write(Some(rollout), &mut binding);
        binding
    }

    fn annotation_bytes(binding: &ObjectMeta) -> usize {
        binding.annotations.iter().flatten().map(|(_, value)| value.len()).sum()
    }

    fn object(name: &str, pruned: Option<PrunedPlacement>) -> ReleaseObject {
        let template =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": name}});
        ReleaseObject { pruned, ..ReleaseObject::new(ObjectId::of(&template)) }
    }

    #[test]
    fn where_deleted_templates_were_placed_fits_too_however_narrow_their_release() {
        for (release_clusters, pruned_clusters, count) in [(10_000, 10_000, 5), (3, 10_000, 1), (100, 100, 60)] {
            let mut release = rollout(release_clusters, State::Updating);
            release.record.objects = vec![object("live", None), object("along", Some(PrunedPlacement::WithRelease))];
            for nth in 0..count {
                let target = |number| TargetCluster { name: cluster_name(number), replicas: (number % 4 * nth) as i32 };
                let placement = PrunedPlacement::Only((nth..pruned_clusters + nth).map(target).collect());
                release.record.objects.push(object(&format!("pruned-{nth}"), Some(placement)));
            }
            let binding = stored(&release);
            assert!(annotation_bytes(&binding) < MAX_PLAIN_BYTES, "{} bytes", annotation_bytes(&binding));
            assert!(Rollout::read(&binding) == Some(release));
        }
    }

    #[test]
    fn a_plain_rollout_is_packed_to_make_room_for_a_long_placement() {
        let mut rollout = rollout(800, State::Updating);
        rollout.record.objects = vec![object("web", None)];
        let mut binding = stored(&rollout);
        let plain = binding.clone();
        Rollout::make_room(&mut binding);
        assert!(binding == plain && annotation_bytes(&plain) > 80 << 10, "{} bytes", annotation_bytes(&plain));

        binding.set_annotation(annotation::APPLIED_PLACEMENT, Some(&"x".repeat(170 << 10)));
        Rollout::make_room(&mut binding);
        assert!(annotation_bytes(&binding) < MAX_BYTES_WITH_PLACEMENT, "{} bytes", annotation_bytes(&binding));
        assert!(Rollout::read(&binding).as_ref() == Some(&rollout));
        let packed = binding.clone();
        Rollout::write(Some(&rollout), &mut binding);
        assert!(binding == packed);
    }

    #[test]
    fn a_forged_record_that_expands_without_bound_or_names_no_object_counts_as_absent() {
        let read = |progress: Progress| {
            let mut forged = Rollout::default();
            forged.record.packed = packing::pack(&[(progress, Vec::from_iter((0..100).map(cluster_name)))]);
            Rollout::read(&stored(&forged))
        };
        assert!(read(Progress { overtaken: Some("x".repeat(1 << 10)), ..Default::default() }).is_some());
        assert!(read(Progress { overtaken: Some("x".repeat(1 << 20)), ..Default::default() }).is_none());
        assert!(read(Progress { pruned: vec![(0, 1)], ..Default::default() }).is_none());
    }

    #[test]
    fn a_rollout_across_ten_thousand_clusters_fits_in_annotations_and_comes_back_whole() {
        for state in [State::Updating, State::Failed] {
            let mut wide = rollout(10_000, state);
            let binding = stored(&wide);
            assert!(annotation_bytes(&binding) < MAX_PLAIN_BYTES, "{} bytes", annotation_bytes(&binding));
            let failed = wide.steps.iter_mut().filter(|step| step.state == State::Failed);
            failed.skip(MAX_CAUSES).for_each(|step| step.cause.clear());
            assert!(Rollout::read(&binding) == Some(wide));
        }
    }

    #[test]
    fn a_narrow_rollout_stays_plain_and_a_damaged_wide_one_counts_as_absent() {
        let narrow = rollout(1000, State::Updating);
        assert_eq!(stored(&narrow).annotation(annotation::ROLLOUT), Some(&*serde_json::to_string(&narrow).unwrap()));
        let mut binding = stored(&rollout(3000, State::Updating));
        let record = binding.annotation(annotation::RELEASE).unwrap();
        let cut_short = format!("{}\"}}", &record[..record.len() / 8 * 4 + 2]);
        binding.set_annotation(annotation::RELEASE, Some(&cut_short));
        assert!(Rollout::read(&binding).is_none());
    }
}
