//! Edits one part of `[registry/]repository[:tag][@digest]`.

use std::fmt;

use keelson_api::policy::{ImageComponent, ImageOverrider, Operator};
use serde_json::Value;

use super::{Allowance, EditError, EditErrorKind, container, patch};

pub(super) fn apply(object: &mut Value, edit: &ImageOverrider, allowance: &mut Allowance) -> Result<(), EditError> {
    let mut rewrite = |root: &mut Value, path: &str| {
        let image = patch::string_at(root, path)?;
        let new = edited(image, edit)?;
        allowance.replace(image, new)
    };
    match &edit.predicate {
        Some(predicate) => rewrite(object, &predicate.path).map_err(|cause| cause.at(&predicate.path)),
        None => container::all(object).try_for_each(|(path, container)| {
            rewrite(container, "/image").map_err(|cause| cause.at(&format!("{path}/image")))
        }),
    }
}

fn edited(image: &str, edit: &ImageOverrider) -> Result<String, EditErrorKind> {
    let mut image = Image::parse(image).ok_or(EditErrorKind::Expected("an image reference"))?;
    let old = match edit.component {
        ImageComponent::Registry => image.registry,
        ImageComponent::Repository => image.repository,
        ImageComponent::Tag if image.tag.is_empty() => image.digest,
        ImageComponent::Tag => image.tag,
    };
    let new = match edit.operator {
        Operator::Add => format!("{old}{}", edit.value),
        Operator::Replace => edit.value.clone(),
        Operator::Remove => String::new(),
    };
    match (edit.component, edit.operator) {
        (ImageComponent::Registry, _) => image.registry = &new,
        (ImageComponent::Repository, _) => image.repository = &new,
        (ImageComponent::Tag, Operator::Remove) if image.tag.is_empty() => image.digest = "",
        (ImageComponent::Tag, Operator::Remove) => image.tag = "",
        (ImageComponent::Tag, _) if edit.value.is_empty() => {}
        // A runtime pulls by digest and ignores the tag, so the old digest would undo this edit.
        (ImageComponent::Tag, _) => {
            (image.tag, image.digest) = parse_tag_or_digest(&new).ok_or(EditErrorKind::BadTag)?
        }
    }
    Ok(image.to_string())
}

/// Reads `tag`, `digest` or `tag@digest`.
fn parse_tag_or_digest(text: &str) -> Option<(&str, &str)> {
    match text.split_once('@') {
        Some((tag, digest)) => (is_tag(tag) && is_digest(digest)).then_some((tag, digest)),
        None if is_tag(text) => Some((text, "")),
        None => is_digest(text).then_some(("", text)),
    }
}

/// The parts of an image reference. An absent part is empty.
struct Image<'a> {
    registry: &'a str,
    repository: &'a str,
    tag: &'a str,
    digest: &'a str,
}

impl<'a> Image<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let split_off = |text: &'a str, separator, is_valid: fn(&str) -> bool| match text.split_once(separator) {
            Some((head, tail)) => is_valid(tail).then_some((head, tail)),
            None => Some((text, "")),
        };
        let (text, digest) = split_off(text, '@', is_digest)?;
        let (registry, text) = match text.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => (host, rest),
            _ => ("", text),
        };
        let (repository, tag) = split_off(text, ':', is_tag)?;
        repository.split('/').all(|part| is_made_of(part, "._-")).then_some(Self { registry, repository, tag, digest })
    }
}

impl fmt::Display for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { registry, repository, tag, digest } = self;
        let mark = |part: &str, separator| if part.is_empty() { "" } else { separator };
        write!(f, "{registry}{}{repository}{}{tag}{}{digest}", mark(registry, "/"), mark(tag, ":"), mark(digest, "@"))
    }
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn is_tag(text: &str) -> bool {
    text.len() <= 128 && is_made_of(text, "._-") && !text.starts_with(['.', '-'])
}

fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, hash)| {
        is_made_of(algorithm, "._-+") && hash.len() >= 32 && hash.chars().all(|c| c.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use super::{ImageComponent::*, Operator::*, *};

    /// `#` stands for a digest.
    fn edit(image: &str, component: ImageComponent, operator: Operator, value: &str) -> Result<String, EditErrorKind> {
        let digest = format!("sha256:{}", "ab".repeat(32));
        let edit = ImageOverrider { predicate: None, component, operator, value: value.replace('#', &digest) };
        edited(&image.replace('#', &digest), &edit).map(|image| image.replace(&digest, "#"))
    }

    #[test]
    fn one_component_changes() {
        for (image, component, operator, value, expected) in [
            ("team/app", Registry, Replace, "r.io", "r.io/team/app"),
            ("host:5000/app:v1@#", Registry, Replace, "r.io", "r.io/app:v1@#"),
            ("localhost/app", Registry, Remove, "", "app"),
            ("r.io/app:1", Registry, Add, ":443", "r.io:443/app:1"),
            ("r.io/team/app@#", Repository, Replace, "web", "r.io/web@#"),
            ("app:1", Repository, Add, "-eu", "app-eu:1"),
            ("app", Tag, Add, "1", "app:1"),
            ("app:1", Tag, Add, "-eu", "app:1-eu"),
            ("app:1", Tag, Replace, "#", "app@#"),
            ("app:1", Tag, Replace, "2@#", "app:2@#"),
            ("app:1", Tag, Replace, "", "app:1"),
            ("app:1@#", Tag, Replace, "2", "app:2"),
            ("app:1@#", Tag, Remove, "", "app@#"),
            ("app@#", Tag, Remove, "", "app"),
        ] {
            assert_eq!(edit(image, component, operator, value).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn what_is_no_image_or_no_tag_is_refused() {
        for image in ["", "${IMAGE}", "app:", "app@sha256:ab", "r.io/", "a//b"] {
            assert_eq!(edit(image, Tag, Remove, ""), Err(EditErrorKind::Expected("an image reference")), "{image}");
        }
        assert_eq!(edit("app:1", Tag, Replace, "1+build"), Err(EditErrorKind::BadTag));
        assert_eq!(edit("app@#", Tag, Add, "-eu"), Err(EditErrorKind::BadTag));
    }
}
