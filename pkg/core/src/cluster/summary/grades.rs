//! Sorts nodes into the grades of a Cluster's resource models, by their free resources.

use keelson_api::cluster::{AllocatableModeling, ResourceModel};

use super::{
    Node,
    requests::{Requests, to_integer},
};

pub(super) struct Grades<'a>(Vec<Grade<'a>>);

struct Grade<'a> {
    /// The least of each resource that a node must have free. `None` if one can't be read.
    minimums: Option<Vec<(&'a str, i64)>>,
    nodes: AllocatableModeling,
}

impl<'a> Grades<'a> {
    pub(super) fn new(models: &'a [ResourceModel]) -> Self {
        let grade = |model: &'a ResourceModel| Grade {
            minimums: model
                .ranges
                .iter()
                .map(|range| Some((&*range.name, to_integer(&range.name, range.min.0.parse().ok()?))))
                .collect(),
            nodes: AllocatableModeling { grade: model.grade, count: 0 },
        };
        Self(models.iter().map(grade).collect())
    }

    /// A node goes in the highest grade that it reaches in every resource. One that can take no more pods, or that
    /// is overcommitted, goes in none.
    pub(super) fn count(&mut self, node: &Node, used: Option<&Requests>) {
        let free = |resource: &str| {
            let offered = node.allocatable.iter().find(|(other, _)| other == resource);
            let used = used.map_or(0, |used| used.get(resource));
            offered.map_or(0, |(_, amount)| to_integer(resource, *amount).saturating_sub(used))
        };
        if used.is_some() && free("pods") <= 0 {
            return;
        }
        let reaches = |minimums: &[(&str, i64)]| minimums.iter().all(|&(resource, least)| free(resource) >= least);
        let reached = self.0.iter_mut().filter(|grade| grade.minimums.as_deref().is_some_and(reaches));
        if let Some(grade) = reached.max_by_key(|grade| grade.nodes.grade) {
            grade.nodes.count += 1;
        }
    }

    pub(super) fn into_counts(self) -> Vec<AllocatableModeling> {
        self.0.into_iter().map(|grade| grade.nodes).collect()
    }
}
