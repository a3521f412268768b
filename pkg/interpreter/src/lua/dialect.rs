//! Translates the syntax that Karmada's Lua has beyond Lua 5.1. Line numbers stay as they are.
//!
//! | Written | Compiled |
//! |---|---|
//! | `a();;`, `then;` | Without the empty statement |
//! | `goto done`, `::done::` | A marker each, which [`jumps`](super::jumps) replaces in the bytecode |
//! | `x==1then` | With a space after the number |
//! | A call whose `(` starts a line | With the `(` on the line before |
//! | `[[ a[[1 ]]` | With `=` signs in its brackets |
//!
//! Lua 5.2 has most of this. But it seeds its hashes at random, so `pairs` would give each process another order.

use std::collections::HashMap;

use super::{
    error::{ScriptError, ScriptLine},
    jumps::{GOTO, LABEL, MARKER},
    tokens::{is_blank, is_name, is_number, tokens},
};

/// Lua's parser stops at about this depth too.
const MAX_NESTING: usize = 200;

/// A token with the blanks before it.
struct Piece<'a> {
    /// What is added before both.
    lead: &'static [u8],
    blanks: Vec<u8>,
    token: &'a [u8],
    line: usize,
    /// What is written in the token's place.
    output: Vec<u8>,
}

/// A block that has begun and not yet ended. Positions count pieces.
#[derive(Default)]
struct Block<'a> {
    /// The position of its first statement.
    start: usize,
    is_function: bool,
    labels: HashMap<&'a [u8], Label>,
    /// The gotos in it, and in its inner blocks, that have not found their labels.
    gotos: Vec<usize>,
    latest_local: Option<usize>,
    /// The first of the labels that no other statement has followed so far.
    trailing_labels: Option<usize>,
}

struct Label {
    position: usize,
    /// The block's latest `local` before the label.
    latest_local: Option<usize>,
}

struct Translation<'a> {
    /// The last one has no token.
    pieces: Vec<Piece<'a>>,
    current: Block<'a>,
    outer: Vec<Block<'a>>,
    is_in_function_head: bool,
    /// Whether the previous token ended a statement that a `;` may follow.
    takes_semicolon: bool,
}

pub(super) fn translate(source: &[u8]) -> Result<Vec<u8>, ScriptError> {
    let mut translation = Translation {
        pieces: pieces(source),
        current: Block { is_function: true, ..Block::default() },
        outer: Vec::new(),
        is_in_function_head: false,
        takes_semicolon: false,
    };
    if let Some(position) = translation.pieces.iter().position(|piece| piece.token.starts_with(MARKER.as_bytes())) {
        return Err(translation.error(position, format!("a name may not start with {MARKER}")));
    }
    let end = translation.pieces.len() - 1;
    let mut position = 0;
    while position < end {
        position += translation.step(position)?;
    }
    // Lua's parser reports a block that was never closed.
    if translation.outer.is_empty() {
        translation.end_block(end)?;
    }
    let mut translated = Vec::with_capacity(source.len());
    for Piece { lead, blanks, token, output, .. } in translation.pieces {
        let in_order = if token == b"(" { [lead, &output, &blanks] } else { [lead, &blanks, &output] };
        translated.extend(in_order.concat());
    }
    Ok(translated)
}

fn pieces(source: &[u8]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut blanks = Vec::new();
    let mut line = 1;
    for token in tokens(source) {
        let mut output = without_nested_brackets(token);
        if is_number(token) {
            output.push(b' ');
        }
        if is_blank(token) {
            blanks.extend(output);
        } else {
            pieces.push(Piece { lead: b"", blanks: std::mem::take(&mut blanks), token, line, output });
        }
        line += memchr::memchr_iter(b'\n', token).count();
    }
    pieces.push(Piece { lead: b"", blanks, token: b"", line, output: Vec::new() });
    pieces
}

/// Lua 5.1 refuses a `[[` inside a long string or comment, unless that one's own brackets have `=` signs.
fn without_nested_brackets(token: &[u8]) -> Vec<u8> {
    let prefix: &[u8] = if token.starts_with(b"--") { b"--" } else { b"" };
    let inside = token[prefix.len()..].strip_prefix(b"[[").and_then(|rest| rest.strip_suffix(b"]]"));
    let Some(inside) = inside.filter(|inside| memchr::memmem::find(inside, b"[[").is_some()) else {
        return token.to_vec();
    };
    let longest_run = inside.split(|byte| *byte != b'=').map(<[u8]>::len).max().unwrap_or_default();
    let level = vec![b'='; longest_run + 1];
    [prefix, b"[", &level, b"[", inside, b"]", &level, b"]"].concat()
}

impl<'a> Translation<'a> {
    /// Deals with the token at `position`, and returns how many tokens that has used up.
    fn step(&mut self, position: usize) -> Result<usize, ScriptError> {
        let token = self.token(position);
        // Using up a keyword as a name would hide a block's bounds, and let a goto jump into a loop.
        let has_name = is_name(self.token(position + 1));
        let took_semicolon = std::mem::replace(&mut self.takes_semicolon, true);
        if !matches!(token, b";" | b"::" | b"end" | b"else" | b"elseif") {
            self.current.trailing_labels = None;
        }
        match token {
            b";" => {
                self.takes_semicolon = false;
                if !took_semicolon {
                    self.pieces[position].output = b" ".into();
                }
            }
            b"goto" if has_name => {
                self.current.gotos.push(position);
                return Ok(2);
            }
            b"::" if has_name && self.token(position + 2) == b"::" => {
                self.add_label(position)?;
                return Ok(3);
            }
            b"local" => self.current.latest_local = Some(position),
            b"function" => self.is_in_function_head = true,
            b")" if self.is_in_function_head => {
                self.is_in_function_head = false;
                self.begin_block(position, true)?;
            }
            b"do" | b"then" | b"repeat" => self.begin_block(position, false)?,
            b"else" => {
                self.end_block(position)?;
                self.begin_block(position, false)?;
            }
            b"end" | b"elseif" | b"until" => self.end_block(position)?,
            _ => {}
        }
        Ok(1)
    }

    fn token(&self, position: usize) -> &'a [u8] {
        self.pieces.get(position).map_or(b"", |piece| piece.token)
    }

    fn error(&self, position: usize, text: String) -> ScriptError {
        ScriptError::Syntax { line: ScriptLine(Some(self.pieces[position].line)), text: super::error::sanitize(&text) }
    }

    fn name_after(&self, position: usize) -> String {
        String::from_utf8_lossy(self.token(position + 1)).into()
    }

    fn begin_block(&mut self, opener: usize, is_function: bool) -> Result<(), ScriptError> {
        if self.outer.len() > MAX_NESTING {
            return Err(self.error(opener, "its blocks are nested too deeply".into()));
        }
        let inner = Block { start: opener + 1, is_function, ..Block::default() };
        self.outer.push(std::mem::replace(&mut self.current, inner));
        self.takes_semicolon = false;
        Ok(())
    }

    fn add_label(&mut self, position: usize) -> Result<(), ScriptError> {
        let label = Label { position, latest_local: self.current.latest_local };
        if self.current.labels.insert(self.token(position + 1), label).is_some() {
            return Err(self.error(position, format!("the label {} is defined twice", self.name_after(position))));
        }
        self.current.trailing_labels.get_or_insert(position);
        self.write_marker(position..position + 3, LABEL, position);
        Ok(())
    }

    /// Gives the block's gotos their labels, or hands them to the block around it.
    fn end_block(&mut self, closer: usize) -> Result<(), ScriptError> {
        let is_outermost = self.outer.is_empty();
        let block = std::mem::replace(&mut self.current, self.outer.pop().unwrap_or_default());
        let trailing_labels = block.trailing_labels.unwrap_or(closer);
        for goto in block.gotos {
            let name = self.name_after(goto);
            match block.labels.get(self.token(goto + 1)) {
                Some(label) if label.position < trailing_labels && label.latest_local > Some(goto) => {
                    return Err(self.error(goto, format!("goto {name} jumps into the scope of a local variable")));
                }
                Some(label) => self.write_marker(goto..goto + 2, GOTO, label.position),
                None if block.is_function || is_outermost => {
                    return Err(self.error(goto, format!("goto {name} has no visible label")));
                }
                None => self.current.gotos.push(goto),
            }
        }
        // A label at the end of a block is outside the scope of the block's variables.
        if block.start < trailing_labels && trailing_labels < closer {
            self.pieces[block.start].lead = b" do ";
            self.pieces[trailing_labels].output.splice(0..0, *b" end ");
        }
        Ok(())
    }

    /// With `do` and `end` around it, a marker compiles only where a statement may stand.
    fn write_marker(&mut self, tokens: std::ops::Range<usize>, prefix: &str, label: usize) {
        let first = tokens.start;
        for piece in &mut self.pieces[tokens] {
            piece.output.clear();
        }
        self.pieces[first].output = format!(" do {prefix}{label}() end ").into();
    }
}
