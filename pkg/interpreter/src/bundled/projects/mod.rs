//! The table of kinds, one module per project.
//!
//! A kind's replicas, retained fields and references decide what its copies hold. They match Karmada's, even where a
//! project has more to offer, so that a takeover changes nothing in a member. `docs/bundled-rules.md` lists the
//! exceptions.

mod argo;
mod flink;
mod flux;
mod kruise;
mod kubeflow;
mod kyverno;
mod ray;
mod spark;
mod volcano;

use super::kind_rules::KindRules;

pub(super) fn all() -> impl Iterator<Item = &'static KindRules> {
    [
        argo::KINDS,
        flink::KINDS,
        flux::KINDS,
        kruise::KINDS,
        kubeflow::KINDS,
        kyverno::KINDS,
        ray::KINDS,
        spark::KINDS,
        volcano::KINDS,
    ]
    .into_iter()
    .flatten()
}
