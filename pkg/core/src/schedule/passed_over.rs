//! The clusters that a placement asks for by name, and that can't take the binding.

use std::collections::BTreeSet;

use keelson_api::work::ResourceBinding;

use super::{
    Fleet, Reason, Settings, explanation::MAX_LISTED, filter, group::Group, history::group_in_use, request::Request,
};

/// The names in the affinity that is in use which are not among the binding's clusters.
///
/// Empty for a binding that is placed nowhere, which its Scheduled condition explains. Also empty under a spread
/// constraint with a maximum, where the names are only candidates.
pub fn named_without_copy(binding: &ResourceBinding) -> BTreeSet<&str> {
    let spec = &binding.spec;
    let Some(placement) = &spec.placement else { return BTreeSet::new() };
    if spec.clusters.is_empty() || placement.spread_constraints.iter().any(|constraint| constraint.max_groups > 0) {
        return BTreeSet::new();
    }
    let mut names: BTreeSet<_> = group_of(binding).into_iter().flat_map(Group::first_names).collect();
    for target in &spec.clusters {
        names.remove(target.name.as_str());
    }
    names
}

fn group_of(binding: &ResourceBinding) -> Option<Group<'_>> {
    let groups = Group::all(&binding.spec);
    let in_use = groups.iter().find(|group| group.name == Some(group_in_use(binding)));
    in_use.or(groups.first()).copied()
}

/// Says which named clusters a filter rules out, and why. `None` if there are none. A name that no Cluster has is
/// reported on the policy instead.
pub fn passed_over<'a>(binding: &'a ResourceBinding, fleet: &Fleet<'a>, settings: Settings) -> Option<String> {
    let names = named_without_copy(binding);
    let request = Request::new(binding, fleet, settings);
    let (_, mut results) = filter::run(&request, group_of(binding)?);
    results.retain(|result| {
        names.contains(result.cluster)
            && matches!(
                result.reason,
                Reason::NotAllowed | Reason::NotServing(_) | Reason::Tainted(_) | Reason::Lacks(_)
            )
    });
    if results.is_empty() {
        return None;
    }
    let listed = results.iter().take(MAX_LISTED).map(|result| format!("{} ({})", result.cluster, result.reason));
    let mut clusters = listed.collect::<Vec<_>>().join(", ");
    if results.len() > MAX_LISTED {
        clusters += &format!(" and {} more", results.len() - MAX_LISTED);
    }
    Some(format!("It has no copy in {clusters}, which its policy names. Remove the cause, or the name."))
}
