//! Kubernetes' rules for names, label keys and label values.

/// Whether the text has letters or digits at both ends, and only those or `inner` between them.
fn is_word(text: &str, inner: &[char]) -> bool {
    !text.is_empty()
        && !text.starts_with(inner)
        && !text.ends_with(inner)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(&c))
}

fn is_lowercase_word(text: &str) -> bool {
    is_word(text, &['-']) && !text.contains(|c: char| c.is_ascii_uppercase())
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lowercase_word(text)
}

/// The form of a custom resource's name.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lowercase_word)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, &['-', '_', '.'])
}

pub fn is_label_key(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match text.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_name(name),
        None => is_name(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_keys_have_an_optional_dns_prefix() {
        for key in ["a", "A_b.c-d", "example.com/Name", &"x".repeat(63)] {
            assert!(is_label_key(key), "{key}");
        }
        for key in ["", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "-a", "a_", "a b", "é", &"x".repeat(64)] {
            assert!(!is_label_key(key), "{key}");
        }
    }
}
