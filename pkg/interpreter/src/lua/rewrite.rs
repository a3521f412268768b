//! Scripts depend on two behaviours of Karmada's Lua, for which the C implementation has no hook. The source is
//! rewritten so that `library.lua` can provide them. Precedence and line numbers stay as they are.
//!
//! | Written | Compiled | So that |
//! |---|---|---|
//! | `a .. b` | `a .. JOINT .. b` | A number is joined with all of its digits |
//! | `x = {}` | `x = ORDERED {}` | `pairs` visits keys in the order in which they were added |

pub(super) const JOINT: &str = "__joint";
pub(super) const ORDERED: &str = "__ordered";
/// After one of these, a `{` can't be the argument of a call with no parentheses.
const BEFORE_A_VALUE: [&[u8]; 7] = [b"=", b"(", b",", b"{", b"and", b"or", b"return"];

/// `source` must already have compiled, since this checks no syntax.
pub(super) fn rewrite(source: &[u8]) -> Vec<u8> {
    let mut rewritten = Vec::with_capacity(source.len());
    let mut previous = &[][..];
    let mut rest = source;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest).min(rest.len()));
        match token {
            b".." => rewritten.extend(format!(".. {JOINT} ").bytes()),
            b"{" if BEFORE_A_VALUE.contains(&previous) => rewritten.extend(format!(" {ORDERED} ").bytes()),
            _ => {}
        }
        rewritten.extend(token);
        if !token.trim_ascii().is_empty() && !token.starts_with(b"--") {
            previous = token;
        }
        rest = after;
    }
    rewritten
}

/// The length of a string, a comment, a word or a run of dots. Anything else is taken byte by byte.
fn token_length(text: &[u8]) -> usize {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    match text {
        [b'.', b'.', b'.', ..] => 3,
        [b'.', b'.', ..] => 2,
        [b'-', b'-', comment @ ..] => {
            2 + long_bracket_length(comment)
                .unwrap_or_else(|| comment.iter().take_while(|c| !b"\r\n".contains(c)).count())
        }
        [first, ..] if is_word(first) => text.iter().take_while(|byte| is_word(byte)).count(),
        [quote @ (b'"' | b'\''), ..] => {
            let mut length = 1;
            while let Some(byte) = text.get(length).filter(|byte| *byte != quote) {
                length += if *byte == b'\\' { 2 } else { 1 };
            }
            length + 1
        }
        _ => long_bracket_length(text).unwrap_or(1),
    }
}

/// The length of `[==[ ... ]==]`, if the text starts with one.
fn long_bracket_length(text: &[u8]) -> Option<usize> {
    let level = text.strip_prefix(b"[")?.iter().take_while(|byte| **byte == b'=').count();
    let inside = text.get(1 + level..)?.strip_prefix(b"[")?;
    let closing = format!("]{}]", "=".repeat(level));
    Some(memchr::memmem::find(inside, closing.as_bytes())? + 2 * closing.len())
}
