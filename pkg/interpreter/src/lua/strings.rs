//! `string.find` and `string.match`, over a matcher that can be interrupted.

use mlua::{IntoLua, Lua, LuaString, MultiValue, Value as LuaValue};

use super::{
    limits,
    pattern::{Capture, Match, Pattern},
};

/// Where the first match starts and ends, then its captures.
pub(super) fn find(
    lua: &Lua,
    (text, pattern, start, plain): (LuaString, LuaString, Option<f64>, bool),
) -> mlua::Result<MultiValue> {
    let text = text.as_bytes();
    let pattern = pattern.as_bytes();
    let start = offset(start, &text);
    let found = if plain {
        let at = memchr::memmem::find(&text[start..], &pattern).map(|at| start + at);
        at.map(|at| Match { whole: at..at + pattern.len(), captures: Vec::new() })
    } else {
        Pattern::parse(&pattern)?.find(&text, start, &|| limits::check(lua))?
    };
    let Some(Match { whole, captures }) = found else { return Ok(no_match()) };
    let bounds = [whole.start + 1, whole.end].map(|position| position.into_lua(lua));
    bounds.into_iter().chain(captures.into_iter().map(|capture| captured(lua, &text, capture))).collect()
}

/// The first match's captures, or all of it if the pattern has none.
pub(super) fn captures(
    lua: &Lua,
    (text, pattern, start): (LuaString, LuaString, Option<f64>),
) -> mlua::Result<MultiValue> {
    let text = text.as_bytes();
    let found = Pattern::parse(&pattern.as_bytes())?.find(&text, offset(start, &text), &|| limits::check(lua))?;
    let Some(Match { whole, mut captures }) = found else { return Ok(no_match()) };
    if captures.is_empty() {
        captures.push(Capture::Text(whole));
    }
    captures.into_iter().map(|capture| captured(lua, &text, capture)).collect()
}

/// A position counts from 1, or back from the end if it is negative.
fn offset(position: Option<f64>, text: &[u8]) -> usize {
    match position.unwrap_or(1.0) {
        back @ ..0.0 => text.len().saturating_sub(-back as usize),
        position => (position as usize).saturating_sub(1).min(text.len()),
    }
}

fn captured(lua: &Lua, text: &[u8], capture: Capture) -> mlua::Result<LuaValue> {
    match capture {
        Capture::Text(range) => lua.create_string(&text[range]).map(LuaValue::String),
        Capture::Position(offset) => (offset + 1).into_lua(lua),
    }
}

fn no_match() -> MultiValue {
    [LuaValue::Nil].into_iter().collect()
}
