//! A rollout's steps, in order, and by cluster.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::OnceLock,
};

use serde::{Deserialize, Serialize};

use super::Step;

/// A list that finds a cluster's step without a search, since that is asked for each of thousands of clusters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Steps {
    all: Vec<Step>,
    /// Built at the first look-up, and dropped by any change.
    #[serde(skip)]
    positions: OnceLock<HashMap<String, usize>>,
}

impl Steps {
    pub(super) fn of(&self, cluster: &str) -> Option<&Step> {
        let index = || self.all.iter().enumerate().map(|(position, step)| (step.cluster.clone(), position)).collect();
        self.all.get(*self.positions.get_or_init(index).get(cluster)?)
    }
}

impl Deref for Steps {
    type Target = Vec<Step>;

    fn deref(&self) -> &Vec<Step> {
        &self.all
    }
}

impl DerefMut for Steps {
    fn deref_mut(&mut self) -> &mut Vec<Step> {
        self.positions.take();
        &mut self.all
    }
}

impl PartialEq for Steps {
    fn eq(&self, other: &Self) -> bool {
        self.all == other.all
    }
}

impl<'a> IntoIterator for &'a Steps {
    type Item = &'a Step;
    type IntoIter = std::slice::Iter<'a, Step>;

    fn into_iter(self) -> Self::IntoIter {
        self.all.iter()
    }
}
