//! The flags by which `join` and `register` describe a cluster, so that no policy sees it undescribed.

use keelson_api::meta::{StringMap, Taint};
use keelson_cli::flags::{self, List};
use keelson_core::object::syntax;
use keelson_membership::taint::TaintEdit;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The Cluster's labels, as KEY=VALUE
    #[arg(long, visible_alias = "cluster-labels", value_name = "LIST", value_parser = |text: &str| List::parse(text, label))]
    labels: Vec<List<(String, String)>>,
    /// The Cluster's taints, as KEY[=VALUE]:EFFECT
    #[arg(long, visible_alias = "cluster-taints", value_name = "LIST", value_parser = |text: &str| List::parse(text, taint))]
    taints: Vec<List<Taint>>,
}

impl Args {
    pub(crate) fn labels(&self) -> StringMap {
        List::concat(&self.labels).into_iter().collect()
    }

    /// Of two taints with the same key and effect, the later counts.
    pub(crate) fn taints(&self) -> Vec<Taint> {
        let mut taints = Vec::<Taint>::new();
        for taint in List::concat(&self.taints) {
            taints.retain(|earlier| (&earlier.key, earlier.effect) != (&taint.key, taint.effect));
            taints.push(taint);
        }
        taints
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    if !syntax::is_label_key(key) {
        return Err("expected a label's key, such as tier or example.com/tier");
    }
    Ok((key.into(), flags::label_value(value)?))
}

fn taint(text: &str) -> Result<Taint, &'static str> {
    match text.parse()? {
        TaintEdit::Add(taint) => Ok(taint),
        TaintEdit::Remove { .. } => Err("expected KEY[=VALUE]:EFFECT"),
    }
}
