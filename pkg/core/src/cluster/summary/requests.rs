use std::collections::BTreeMap;

use crate::object::quantity::{Notation, Quantity};

/// Nearly every pod requests only these resources, so they are kept in an array and need no map.
const COMMON: [&str; 4] = ["pods", "cpu", "memory", "ephemeral-storage"];

/// What some pods ask for: CPU in thousandths, and the rest in whole units.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::cluster) struct Requests {
    common: [i64; COMMON.len()],
    others: BTreeMap<String, i64>,
}

impl Requests {
    pub(in crate::cluster) fn one_pod() -> Self {
        Self { common: [1, 0, 0, 0], others: BTreeMap::new() }
    }

    pub(in crate::cluster) fn include(
        &mut self,
        amounts: impl Iterator<Item = (String, Quantity)>,
        combine: fn(i64, i64) -> i64,
    ) {
        for (resource, amount) in amounts {
            let amount = to_integer(&resource, amount);
            let so_far = match COMMON.iter().position(|common| *common == resource) {
                Some(index) => &mut self.common[index],
                None => self.others.entry(resource).or_default(),
            };
            *so_far = combine(*so_far, amount);
        }
    }

    pub(in crate::cluster) fn add(&mut self, more: &Self) {
        for (sum, amount) in self.common.iter_mut().zip(more.common) {
            *sum = sum.saturating_add(amount);
        }
        for (resource, amount) in &more.others {
            let sum = self.others.entry(resource.clone()).or_default();
            *sum = sum.saturating_add(*amount);
        }
    }

    /// Adds `times` as much as `more`. It wraps around, so that taking the same away again restores it exactly.
    pub(in crate::cluster) fn add_times(&mut self, more: &Self, times: i64) {
        for (sum, amount) in self.common.iter_mut().zip(more.common) {
            *sum = sum.wrapping_add(amount.wrapping_mul(times));
        }
        for (resource, amount) in &more.others {
            let sum = self.others.entry(resource.clone()).or_default();
            *sum = sum.wrapping_add(amount.wrapping_mul(times));
        }
        self.others.retain(|_, amount| *amount != 0);
    }

    /// How many times `each` fits in these amounts.
    pub(in crate::cluster) fn room_for(&self, each: &Self) -> i64 {
        let common = self.common.into_iter().zip(each.common);
        let others = each.others.iter().map(|(resource, &amount)| (self.get(resource), amount));
        let requested = common.chain(others).filter(|&(_, amount)| amount > 0);
        requested.map(|(free, amount)| free.max(0) / amount).min().unwrap_or(i64::MAX)
    }

    pub(in crate::cluster) fn get(&self, resource: &str) -> i64 {
        self.amounts().find(|(other, _)| *other == resource).map_or(0, |(_, amount)| amount)
    }

    /// The amounts that are above zero.
    pub(in crate::cluster) fn quantities(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.amounts().filter(|(_, amount)| *amount > 0).map(|(resource, amount)| {
            let is_bytes = matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-");
            let quantity = match resource {
                "cpu" => Quantity::from_millis(amount),
                _ => Quantity::from_units(amount, if is_bytes { Notation::Binary } else { Notation::Decimal }),
            };
            (resource, quantity)
        })
    }

    fn amounts(&self) -> impl Iterator<Item = (&str, i64)> {
        let others = self.others.iter().map(|(resource, amount)| (resource.as_str(), *amount));
        COMMON.into_iter().zip(self.common).chain(others)
    }
}

/// An amount in the unit in which [`Requests`] counts its resource.
pub(in crate::cluster) fn to_integer(resource: &str, amount: Quantity) -> i64 {
    if resource == "cpu" { amount.to_millis() } else { amount.to_units() }
}
