use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::{LabelSelector, Requirement, Toleration};

/// How clusters are chosen, and how replicas are shared among them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    /// The clusters that may be chosen. Excludes clusterAffinities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_affinity: Option<ClusterAffinity>,
    /// Groups of clusters, tried in order until one fits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_affinities: Vec<ClusterAffinityTerm>,
    /// The cluster taints that are tolerated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_tolerations: Vec<Toleration>,
    /// Bounds on how many clusters, or regions, are chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spread_constraints: Vec<SpreadConstraint>,
    /// Unset gives every chosen cluster the full count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_scheduling: Option<ReplicaScheduling>,
    /// Keeps groups of workloads together, or apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_affinity: Option<WorkloadAffinity>,
}

/// Selects clusters. Every part that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterAffinity {
    /// Selects by labels. Every entry must hold, so an empty selector matches everything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// Selects clusters by provider, region or zone, with In or NotIn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_selector: Option<FieldSelector>,
    /// Empty means any name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<String>,
    /// Names that never match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
}

/// Selects clusters by provider, region or zone, with In or NotIn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldSelector {
    /// Tests that the cluster's fields must all pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

/// A named group of clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterAffinityTerm {
    /// The group's name, which is unique in its placement.
    pub affinity_name: String,
    /// The clusters in the group.
    #[serde(flatten)]
    pub affinity: ClusterAffinity,
    /// Further groups, filled in order once this one is full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overflow_affinities: Vec<OverflowAffinity>,
}

/// A group of clusters that takes the replicas for which the earlier groups have no room.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OverflowAffinity {
    /// The group's name, which is unique in its entry of clusterAffinities.
    pub affinity_name: String,
    /// The clusters in the group.
    #[serde(flatten)]
    pub affinity: ClusterAffinity,
}

/// Bounds the number of groups that the chosen clusters span.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpreadConstraint {
    /// Groups clusters by this field. Excludes spreadByLabel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread_by_field: Option<SpreadField>,
    /// Groups clusters by this label's value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub spread_by_label: String,
    /// The most groups to choose. Zero sets no bound.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub max_groups: i64,
    /// The fewest groups to choose. The default is 1.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub min_groups: i64,
}

/// Groups clusters by this field. Excludes spreadByLabel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SpreadField {
    /// Each cluster is a group of its own.
    Cluster,
    /// Clusters are grouped by spec.region.
    Region,
    /// Clusters are grouped by spec.zones.
    Zone,
    /// Clusters are grouped by spec.provider.
    Provider,
}

/// How many replicas each chosen cluster gets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaScheduling {
    /// Duplicated gives each cluster the full count. Divided shares it out.
    #[serde(default)]
    pub replica_scheduling_type: ReplicaSchedulingType,
    /// Weighted (the default) follows weightPreference. Aggregated uses the fewest clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_division_preference: Option<DivisionPreference>,
    /// Unset gives every cluster the same weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight_preference: Option<WeightPreference>,
}

/// Whether clusters share a workload's replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReplicaSchedulingType {
    /// Each cluster gets the full count.
    Duplicated,
    /// The clusters share the count.
    #[default]
    Divided,
}

/// Weighted (the default) follows weightPreference. Aggregated uses the fewest clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DivisionPreference {
    /// Among as few clusters as have room for them.
    Aggregated,
    /// In proportion to the clusters' weights.
    Weighted,
}

/// The weights by which replicas are divided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WeightPreference {
    /// A cluster gets the largest weight that matches it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub static_weight_list: Vec<StaticWeight>,
    /// Weighs clusters by their free capacity, in place of staticWeightList.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dynamic_weight: Option<DynamicWeight>,
}

/// The weight of some clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StaticWeight {
    /// Selects clusters. Every part that is set must hold.
    pub target_cluster: ClusterAffinity,
    /// The weight of each selected cluster, relative to the others.
    #[schemars(range(min = 1))]
    pub weight: i64,
}

/// Weighs clusters by their free capacity, in place of staticWeightList.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DynamicWeight {
    /// How many more replicas the cluster has room for.
    AvailableReplicas,
}

/// Keeps groups of workloads together, or apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadAffinity {
    /// Workloads in the same group go to the same clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<WorkloadGroup>,
    /// Workloads in the same group go to different clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_affinity: Option<WorkloadGroup>,
}

/// Says which workloads form a group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadGroup {
    /// Templates with the same value of this label form a group.
    pub group_by_label_key: String,
}
