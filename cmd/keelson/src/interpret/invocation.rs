//! One operation on one object, with its answer laid out as karmadactl does.

use std::path::Path;

use anyhow::{Context, bail};
use keelson_api::{
    config::{Operation, ResourceInterpreterCustomization},
    work::{AggregatedStatusItem, Health},
};
use keelson_core::object::{Gvk, ObjectExt};
use keelson_interpreter::{Error, Interpreter, Reports};
use serde_json::{Value, json};

use super::{Args, check};
use crate::{
    documents::{self, Depth, Document},
    output,
};

pub(super) struct Invocation {
    customizations: Vec<ResourceInterpreterCustomization>,
    operation: Operation,
    object: Value,
    /// The copy in the member, which is null for every operation but Retain.
    observed: Value,
    replicas: i32,
    items: Vec<AggregatedStatusItem>,
}

impl Invocation {
    pub(super) fn read(operation: Operation, args: &Args) -> anyhow::Result<Self> {
        let (object, observed) = match (operation, &args.desired_file, &args.observed_file) {
            (Operation::Retain, Some(desired), Some(observed)) => (only_object(desired)?, only_object(observed)?),
            (Operation::Retain, ..) => bail!("Retain needs both --desired-file and --observed-file"),
            (_, Some(path), None) | (_, None, Some(path)) => (only_object(path)?, Value::Null),
            _ => bail!("{operation} needs one object: pass either --observed-file or --desired-file"),
        };
        let documents = args.customizations()?;
        let customizations =
            documents.iter().enumerate().map(|(index, document)| check::customization(document, &documents[..index]));
        let items = args.status_file.as_deref().map(|path| documents::read(path, Depth::OneDirectory)).transpose()?;
        Ok(Self {
            customizations: customizations.collect::<Result<_, _>>()?,
            operation,
            object,
            observed,
            replicas: args.desired_replica,
            items: items.iter().flatten().map(Document::parse).collect::<Result<_, _>>()?,
        })
    }

    /// Returns a comment that names the rule that answered, and then one YAML document for each result.
    pub(super) async fn run(&self) -> anyhow::Result<Vec<String>> {
        let targets = self.customizations.iter().map(|customization| &customization.spec.target);
        let targets: Vec<_> = targets.map(|target| Gvk::new(&target.api_version, &target.kind)).collect();
        if !targets.is_empty() && !targets.contains(&self.object.gvk()) {
            let api_version = self.object.api_version();
            let kind = self.object.kind();
            output::warning(&format!("no customization has the target apiVersion {api_version:?} and kind {kind:?}"));
        }
        let results = self.call(&keelson_interpreter::offline(&self.customizations, &[])).await?;
        let configured = keelson_interpreter::OfflineRules::new(&self.customizations, &[], &[]);
        let source = match configured.rule(self.operation, &self.object).await {
            Some(rule) => format!("# Answered by {rule}."),
            None => format!("# {} has no rule for {}, so this is the default.", self.object.gvk(), self.operation),
        };
        let mut lines = vec![source.replace(char::is_control, " ")];
        for ((name, result), number) in results.iter().zip(1..) {
            let yaml = serde_saphyr::to_string(result).context("cannot write the result as YAML")?;
            lines.push(format!(
                "---\n# [{number}/{}] {name}:\n{}",
                results.len(),
                yaml.strip_suffix('\n').unwrap_or(&yaml)
            ));
        }
        Ok(lines)
    }

    async fn call(&self, interpreter: &Interpreter) -> Result<Vec<(&'static str, Value)>, Error> {
        let object = &self.object;
        let result = match self.operation {
            Operation::InterpretReplica => {
                let replicas = interpreter.replicas(object).await?;
                let (count, requirements) = replicas.map(|replicas| (replicas.count, replicas.requirements)).unzip();
                return Ok(vec![("replica", json!(count)), ("requires", json!(requirements))]);
            }
            Operation::InterpretComponent => ("components", json!(interpreter.components(object).await?)),
            Operation::ReviseReplica => ("revised", json!(interpreter.revise_replicas(object, self.replicas).await?)),
            Operation::Retain => ("retained", interpreter.retain(object.clone(), &self.observed).await?),
            Operation::InterpretStatus => ("status", json!(interpreter.reflect_status(object).await?)),
            Operation::InterpretHealth => ("healthy", json!(interpreter.health(object).await? == Health::Healthy)),
            Operation::AggregateStatus => {
                let reports = Reports { items: &self.items, settled: true, counting: Default::default() };
                let mut template = object.clone();
                if let Some(status) = interpreter.aggregate_status(object, &reports).await? {
                    template.map_at(&[]).insert("status".into(), status);
                }
                ("aggregatedStatus", template)
            }
            Operation::InterpretDependency => ("dependencies", json!(interpreter.dependencies(object).await?)),
        };
        Ok(vec![result])
    }
}

fn only_object(path: &Path) -> anyhow::Result<Value> {
    match <[Document; 1]>::try_from(documents::read(path, Depth::OneDirectory)?) {
        Ok([document]) => Ok(document.into_object()?),
        Err(documents) => bail!("{}: expected one object, and found {}", path.display(), documents.len()),
    }
}
