//! Whether a document is a customization that would work.

use anyhow::{bail, ensure};
use keelson_api::config::{Operation, ResourceInterpreterCustomization};
use keelson_core::object::ObjectExt;
use kube::{Resource, ResourceExt};
use serde_json::json;

use crate::documents::Document;

#[derive(Default)]
pub(super) struct CheckReport {
    pub(super) lines: Vec<String>,
    pub(super) errors: usize,
}

impl CheckReport {
    /// Names come from the file, so control characters must not reach the terminal.
    fn add_line(&mut self, line: String) {
        self.lines.push(line.replace(char::is_control, " "));
    }

    fn add_error(&mut self, line: String) {
        self.add_line(line);
        self.errors += 1;
    }
}

pub(super) fn all(documents: &[Document]) -> CheckReport {
    let mut report = CheckReport::default();
    for (index, document) in documents.iter().enumerate() {
        match customization(document, &documents[..index]) {
            Ok(customization) => scripts(document, &customization, &mut report),
            Err(error) => report.add_error(format!("{error:#}")),
        }
    }
    report
}

/// Parses a customization, and checks everything except its scripts.
pub(super) fn customization(
    document: &Document,
    earlier: &[Document],
) -> anyhow::Result<ResourceInterpreterCustomization> {
    let object = &document.value;
    let api_version = ResourceInterpreterCustomization::api_version(&());
    let kind = ResourceInterpreterCustomization::kind(&());
    ensure!(
        object.api_version() == api_version && object.kind() == kind,
        "{document}: expected apiVersion {api_version} and kind {kind}, not {:?} and {:?}",
        object.api_version(),
        object.kind(),
    );
    for path in [&["metadata", "name"][..], &["spec", "target", "apiVersion"], &["spec", "target", "kind"]] {
        ensure!(!object.str_at(path).is_empty(), "{document}: {} must be set to a string", path.join("."));
    }
    if let Some(duplicate) = earlier.iter().find(|other| other.value.name() == object.name()) {
        bail!("{document}: the name {} is also used at {duplicate}", object.name());
    }
    let customization: ResourceInterpreterCustomization = document.parse()?;
    // An API server would drop a misspelt field, and the script with it.
    let understood = json!(customization.spec.customizations);
    let mut written = object.at(&["spec", "customizations"]).as_object().into_iter().flatten();
    if let Some((field, _)) = written.find(|(field, script)| !script.is_null() && understood.get(field).is_none()) {
        bail!("{document}: spec.customizations has the unknown field {field:?}");
    }
    Ok(customization)
}

fn scripts(document: &Document, customization: &ResourceInterpreterCustomization, report: &mut CheckReport) {
    let target = &customization.spec.target;
    report.add_line(format!("{document}: {}, for {} {}", customization.name_any(), target.api_version, target.kind));
    for operation in Operation::ALL {
        let script = customization.spec.customizations.script(operation).filter(|script| !script.lua_script.is_empty());
        match script.map(|script| keelson_interpreter::check_script(operation, &script.lua_script)) {
            None => report.add_line(format!("  {operation:20} UNSET")),
            Some(Ok(())) => report.add_line(format!("  {operation:20} PASS")),
            Some(Err(error)) => report.add_error(format!("  {operation:20} ERROR: {error}")),
        }
    }
}
