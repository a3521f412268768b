//! Scripts depend on two behaviours of Karmada's Lua, for which the C implementation has no hook. The source is
//! rewritten so that `library.lua` can provide them. Precedence and line numbers stay as they are.
//!
//! | Written | Compiled | So that |
//! |---|---|---|
//! | `a .. b` | `a .. JOINT .. b` | A number is joined with all of its digits |
//! | `x = {}` | `x = ORDERED {}` | `pairs` visits keys in the order in which they were added |

use super::tokens::{is_blank, tokens};

pub(super) const JOINT: &str = "__joint";
pub(super) const ORDERED: &str = "__ordered";
/// After one of these, a `{` can't be the argument of a call with no parentheses.
const BEFORE_A_VALUE: [&[u8]; 7] = [b"=", b"(", b",", b"{", b"and", b"or", b"return"];

/// `source` must already have compiled, since this checks no syntax.
pub(super) fn rewrite(source: &[u8]) -> Vec<u8> {
    let mut rewritten = Vec::with_capacity(source.len());
    let mut previous = &[][..];
    for token in tokens(source) {
        match token {
            b".." => rewritten.extend(format!(".. {JOINT} ").bytes()),
            b"{" if BEFORE_A_VALUE.contains(&previous) => rewritten.extend(format!(" {ORDERED} ").bytes()),
            _ => {}
        }
        rewritten.extend(token);
        if !is_blank(token) {
            previous = token;
        }
    }
    rewritten
}
