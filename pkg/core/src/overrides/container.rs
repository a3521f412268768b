//! The containers that overriders find without a path, and the command and args overriders.

use keelson_api::policy::{CommandArgsOverrider, ListOperator};
use serde_json::Value;

use super::{Allowance, EditError, EditErrorKind};
use crate::object::ObjectExt;

/// Where a kind keeps the containers that overriders edit. Init containers and CronJobs are left out, as in Karmada: to
/// cover them would change running workloads in a takeover.
pub fn containers_path(kind: &str) -> Option<&'static str> {
    match kind {
        "Pod" => Some("/spec/containers"),
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "StatefulSet" => Some("/spec/template/spec/containers"),
        _ => None,
    }
}

/// Each container, with its path.
pub(super) fn all(object: &mut Value) -> impl Iterator<Item = (String, &mut Value)> {
    let path = containers_path(object.kind());
    let list = path.and_then(|path| Some((path, object.pointer_mut(path)?.as_array_mut()?)));
    list.into_iter().flat_map(|(path, list)| (0..).map(move |index| format!("{path}/{index}")).zip(list))
}

/// `field` is `command` or `args`.
pub(super) fn edit_list(
    object: &mut Value,
    field: &str,
    edit: &CommandArgsOverrider,
    allowance: &mut Allowance,
) -> Result<(), EditError> {
    for (path, container) in all(object).filter(|(_, container)| container["name"] == edit.container_name) {
        let mut items = match container.remove_at(&[field]) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) => items,
            Some(_) => return Err(EditErrorKind::Expected("a list").at(&format!("{path}/{field}"))),
        };
        match edit.operator {
            ListOperator::Add => {
                let bytes = edit.value.iter().map(|item| item.len() + size_of::<Value>()).sum();
                allowance.spend(bytes).map_err(|cause| cause.at(&format!("{path}/{field}")))?;
                items.extend(edit.value.iter().cloned().map(Value::String));
            }
            ListOperator::Remove => items.retain(|item| !edit.value.iter().any(|unwanted| item == unwanted)),
        }
        container.map_at(&[]).insert(field.into(), items.into());
    }
    Ok(())
}
