//! Works: rendering a manifest into one, and comparing that manifest with its copy in a member.

pub mod copy;
pub mod render;
