//! The admission webhooks: which there are, and what each does to an object.

mod hooks;

pub use hooks::{BadSelection, Hook, Phase, Selection, Subject};
