//! The flag `--controllers`, which turns single controllers on and off.

use super::List;

const WILDCARD: &str = "*";

/// One item of the flag: `*`, `NAME` or `-NAME`.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    name: &'static str,
    is_on: bool,
}

/// `supported` names this program's controllers.
pub fn parse(text: &str, supported: &[&'static str]) -> Result<List<Switch>, String> {
    List::parse(text, |item| {
        if item == WILDCARD {
            return Ok(Switch { name: WILDCARD, is_on: true });
        }
        let (name, is_on) = item.strip_prefix('-').map_or((item, true), |name| (name, false));
        let known = supported.iter().copied().find(|known| *known == name);
        let unknown = || format!("no controller is named {name:?}; Keelson has {}", supported.join(", "));
        known.map(|name| Switch { name, is_on }).ok_or_else(unknown)
    })
}

/// The items from every occurrence of the flag, in order.
pub struct Controllers(Vec<Switch>);

impl Controllers {
    pub fn new(uses: &[List<Switch>]) -> Self {
        Self(List::concat(uses))
    }

    /// A controller's first mention decides. One that isn't mentioned runs if it does by default and `*` is there.
    pub fn is_on(&self, name: &str, is_default: bool) -> bool {
        self.first_mention(name).unwrap_or(is_default && self.first_mention(WILDCARD).is_some())
    }

    pub fn warning(&self) -> Option<String> {
        let is_any_on = self.0.iter().any(|switch| switch.is_on);
        (!is_any_on).then(|| "--controllers turns every controller off; to leave out only one, write *,-NAME".into())
    }

    fn first_mention(&self, name: &str) -> Option<bool> {
        self.0.iter().find(|switch| switch.name == name).map(|switch| switch.is_on)
    }
}
