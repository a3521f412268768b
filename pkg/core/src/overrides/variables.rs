//! `${cluster.name}`, `${cluster.region}` and `${cluster.labels.KEY}` in the values of overriders.
//!
//! A pull member chooses its own region, so a variable is never more than text inside one string. It is not searched
//! for further variables, and it can't reach a path, a key, or another part of an image reference.

use keelson_api::{cluster::Cluster, policy::Overriders};
use serde_json::Value;

use crate::object::{meta::MetaExt, selector::name_of, syntax};

const OPENING: &str = "${cluster.";
/// Only a region can be longer, and every use of the variable would repeat it.
const MAX_VALUE_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("a variable must be ${{cluster.name}}, ${{cluster.region}} or ${{cluster.labels.KEY}}")]
    Unknown,
    #[error("the cluster has no region")]
    NoRegion,
    #[error("the cluster has no label {0}")]
    NoLabel(String),
    #[error("a variable's value does not fit in {0}")]
    InvalidValue(&'static str),
}

enum Variable<'a> {
    Name,
    Region,
    Label(&'a str),
}

/// The kind of text that a variable is put into, which limits the values that it may have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TextKind {
    Image,
    Label,
    Other,
}

pub(super) fn fill_in(overriders: &mut Overriders, cluster: &Cluster) -> Result<(), Error> {
    substitute(overriders, &|variable| match variable {
        Variable::Name => Ok(name_of(cluster)),
        Variable::Region if cluster.spec.region.is_empty() => Err(Error::NoRegion),
        Variable::Region => Ok(&cluster.spec.region),
        Variable::Label(key) => cluster.metadata.label(key).ok_or_else(|| Error::NoLabel(key.into())),
    })
}

/// Gives every variable a value that fits anywhere, so that the rest can be validated.
pub(crate) fn fill_in_samples(overriders: &mut Overriders) -> Result<(), Error> {
    substitute(overriders, &|_| Ok("x"))
}

type Lookup<'a, 'v> = &'a dyn Fn(Variable) -> Result<&'v str, Error>;

fn substitute(overriders: &mut Overriders, lookup: Lookup) -> Result<(), Error> {
    let Overriders {
        plaintext,
        image_overrider,
        command_overrider,
        args_overrider,
        labels_overrider,
        annotations_overrider,
        field_overrider,
    } = overriders;
    let patches = field_overrider.iter_mut().flat_map(|edit| edit.json.iter_mut().chain(&mut edit.yaml));
    let mut texts: Vec<_> =
        command_overrider.iter_mut().chain(args_overrider).flat_map(|edit| &mut edit.value).collect();
    texts.extend(annotations_overrider.iter_mut().flat_map(|edit| edit.value.values_mut()));
    for value in plaintext.iter_mut().map(|edit| &mut edit.value).chain(patches.map(|edit| &mut edit.value)) {
        collect_strings(value, &mut texts);
    }
    let images = image_overrider.iter_mut().map(|edit| (&mut edit.value, TextKind::Image));
    let labels =
        labels_overrider.iter_mut().flat_map(|edit| edit.value.values_mut()).map(|text| (text, TextKind::Label));
    for (text, kind) in texts.into_iter().map(|text| (text, TextKind::Other)).chain(images).chain(labels) {
        if text.contains(OPENING) {
            *text = expanded(text, kind, lookup)?;
        }
    }
    Ok(())
}

fn collect_strings<'a>(value: &'a mut Value, texts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| collect_strings(item, texts)),
        Value::Object(fields) => fields.values_mut().for_each(|field| collect_strings(field, texts)),
        _ => {}
    }
}

/// Replaces the variables in `text`. A doubled `$` before one escapes it.
fn expanded(mut text: &str, kind: TextKind, lookup: Lookup) -> Result<String, Error> {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once(OPENING) {
        if let Some(before) = before.strip_suffix('$') {
            result.extend([before, OPENING]);
            text = after;
            continue;
        }
        let (name, after) = after.split_once('}').ok_or(Error::Unknown)?;
        let value = lookup(match (name, name.strip_prefix("labels.")) {
            ("name", _) => Variable::Name,
            ("region", _) => Variable::Region,
            (_, Some(key)) if syntax::is_label_key(key) => Variable::Label(key),
            _ => return Err(Error::Unknown),
        })?;
        if value.len() > MAX_VALUE_BYTES {
            return Err(Error::InvalidValue("253 bytes"));
        }
        if kind == TextKind::Image && !syntax::is_label_value(value) {
            return Err(Error::InvalidValue("an image reference"));
        }
        result.extend([before, value]);
        text = after;
    }
    result += text;
    if kind == TextKind::Label && !syntax::is_label_value(&result) {
        Err(Error::InvalidValue("a label"))
    } else {
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(overriders: Value, region: &str) -> Result<Value, Error> {
        let cluster = json!({
            "metadata": {"name": "m1", "labels": {"example.com/tier": "gold"}},
            "spec": {"syncMode": "Push", "region": region},
        });
        let mut overriders: Overriders = serde_json::from_value(overriders).unwrap();
        fill_in(&mut overriders, &serde_json::from_value(cluster).unwrap()).map(|()| json!(overriders))
    }

    #[test]
    fn a_variable_is_text_inside_one_string() {
        let hostile = "a\"}\n- ${cluster.name}";
        for (text, region, expected) in [
            ("${cluster.name}-${cluster.labels.example.com/tier}", "", Ok("m1-gold")),
            ("<${cluster.region}>", hostile, Ok("<a\"}\n- ${cluster.name}>")),
            ("$${cluster.name} ${HOME} $$", "", Ok("${cluster.name} ${HOME} $$")),
            ("${cluster.region}", "", Err(Error::NoRegion)),
            ("${cluster.labels.zone}", "", Err(Error::NoLabel("zone".into()))),
            ("${cluster.nmae}", "", Err(Error::Unknown)),
            ("${cluster.name", "", Err(Error::Unknown)),
        ] {
            let edit = |text| json!({"plaintext": [{"operator": "add", "path": "/${cluster.name}", "value": [{"${cluster.name}": text}]}]});
            assert_eq!(filled(edit(text), region), expected.map(edit), "{text}");
        }
    }

    #[test]
    fn a_value_that_would_change_the_shape_of_an_image_or_a_label_is_refused() {
        let image =
            |value| json!({"imageOverrider": [{"component": "Registry", "operator": "replace", "value": value}]});
        let label = |value| json!({"labelsOverrider": [{"operator": "add", "value": {"region": value}}]});
        assert_eq!(filled(image("${cluster.region}.example.com"), "eu-1"), Ok(image("eu-1.example.com")));
        assert_eq!(filled(label("${cluster.region}"), "eu-1"), Ok(label("eu-1")));
        let unfit = |place| Err(Error::InvalidValue(place));
        assert_eq!(filled(image("${cluster.region}.example.com"), "other.example/x"), unfit("an image reference"));
        assert_eq!(filled(label("${cluster.region}"), "eu 1"), unfit("a label"));
    }
}
