//! A matcher for Lua 5.1's patterns that can be interrupted. Lua's own can backtrack for years in C, where the time
//! limit isn't checked, and recurses until the process's stack overflows.

use std::ops::Range;

const MAX_LENGTH: usize = 64 << 10;
const MAX_CAPTURES: usize = 32;
/// Each repetition is one level of recursion.
const MAX_REPETITIONS: usize = 200;
const STEPS_PER_CHECK: usize = 10_000;

pub(super) struct Pattern {
    is_anchored: bool,
    items: Vec<Item>,
    captures: usize,
}

pub(super) struct Match {
    pub(super) whole: Range<usize>,
    pub(super) captures: Vec<Capture>,
}

#[derive(Clone)]
pub(super) enum Capture {
    Text(Range<usize>),
    Position(usize),
}

enum Item {
    /// Exactly one byte from the set.
    One(ByteSet),
    /// `*` and `?`: from as many as possible, up to a limit, down to none.
    Greedy(ByteSet, usize),
    /// `-`
    Lazy(ByteSet),
    /// `(`, `)` and `()`, with the capture's number.
    Open(usize),
    Close(usize),
    Position(usize),
    /// `%1`
    BackReference(usize),
    /// `%bxy`
    Balanced(u8, u8),
    /// `%f[set]`
    Frontier(ByteSet),
    /// `$`
    End,
}

#[derive(Clone, Copy, Default)]
struct ByteSet([u64; 4]);

impl ByteSet {
    fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte / 64)] |= 1 << (byte % 64));
        set
    }

    /// What `%x` stands for.
    fn escaped(letter: u8) -> Self {
        let is_member: fn(&u8) -> bool = match letter.to_ascii_lowercase() {
            b'a' => u8::is_ascii_alphabetic,
            b'c' => u8::is_ascii_control,
            b'd' => u8::is_ascii_digit,
            b'l' => u8::is_ascii_lowercase,
            b'p' => u8::is_ascii_punctuation,
            b's' => |byte| matches!(byte, b'\t'..=b'\r' | b' '),
            b'u' => u8::is_ascii_uppercase,
            b'w' => u8::is_ascii_alphanumeric,
            b'x' => u8::is_ascii_hexdigit,
            b'z' => |byte| *byte == 0,
            _ => return Self::of([letter]),
        };
        Self::of((0..128).filter(is_member)).inverted_if(letter.is_ascii_uppercase())
    }

    fn inverted_if(self, invert: bool) -> Self {
        if invert { Self(self.0.map(|bits| !bits)) } else { self }
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

impl Pattern {
    pub(super) fn parse(text: &[u8]) -> mlua::Result<Self> {
        Self::read(text).map_err(|problem| mlua::Error::runtime(format!("the pattern {problem}")))
    }

    /// The first match at or after `start`. `check` is called every so often, and its error ends the search.
    pub(super) fn find(
        &self,
        text: &[u8],
        start: usize,
        check: &dyn Fn() -> mlua::Result<()>,
    ) -> mlua::Result<Option<Match>> {
        let mut search = Search { text, captures: vec![Capture::Position(0); self.captures], steps: 0, check };
        for start in start..=if self.is_anchored { start } else { text.len() } {
            if let Some(end) = search.end_of(&self.items, start)? {
                return Ok(Some(Match { whole: start..end, captures: search.captures }));
            }
        }
        Ok(None)
    }

    fn read(text: &[u8]) -> Result<Self, &'static str> {
        if text.len() > MAX_LENGTH {
            return Err("is longer than 64 KiB");
        }
        let mut rest = text.strip_prefix(b"^").unwrap_or(text);
        let is_anchored = rest.len() < text.len();
        let mut items = Vec::new();
        let mut captures = 0;
        let mut open = Vec::new();
        while !rest.is_empty() {
            let (item, after_item) = match rest {
                [b'(', b')', rest @ ..] => (Item::Position(captures), rest),
                [b'(', rest @ ..] => {
                    open.push(captures);
                    (Item::Open(captures), rest)
                }
                [b')', rest @ ..] => (Item::Close(open.pop().ok_or("has a ) with no (")?), rest),
                [b'$'] => (Item::End, &[][..]),
                [b'%', b'b', opening, closing, rest @ ..] => (Item::Balanced(*opening, *closing), rest),
                [b'%', b'f', b'[', rest @ ..] => bracketed(rest).map(|(set, rest)| (Item::Frontier(set), rest))?,
                [b'%', b'b' | b'f', ..] => return Err("has an incomplete %b or %f"),
                [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                    let number = usize::from(digit - b'0').checked_sub(1);
                    let closed = number.filter(|number| *number < captures && !open.contains(number));
                    (Item::BackReference(closed.ok_or("refers to a capture that it has not made")?), rest)
                }
                _ => match single(rest)? {
                    (set, [b'*', rest @ ..]) => (Item::Greedy(set, usize::MAX), rest),
                    (set, [b'?', rest @ ..]) => (Item::Greedy(set, 1), rest),
                    (set, [b'-', rest @ ..]) => (Item::Lazy(set), rest),
                    (set, [b'+', rest @ ..]) => {
                        items.push(Item::One(set));
                        (Item::Greedy(set, usize::MAX), rest)
                    }
                    (set, rest) => (Item::One(set), rest),
                },
            };
            rest = after_item;
            captures += usize::from(matches!(item, Item::Open(_) | Item::Position(_)));
            if captures > MAX_CAPTURES {
                return Err("has more than 32 captures");
            }
            items.push(item);
        }
        if items.iter().filter(|item| matches!(item, Item::Greedy(..) | Item::Lazy(_))).count() > MAX_REPETITIONS {
            return Err("has more than 200 repetitions");
        }
        if open.is_empty() { Ok(Self { is_anchored, items, captures }) } else { Err("has a ( with no )") }
    }
}

/// The set that the pattern starts with, and the rest of the pattern.
fn single(pattern: &[u8]) -> Result<(ByteSet, &[u8]), &'static str> {
    match pattern {
        [b'.', rest @ ..] => Ok((ByteSet::default().inverted_if(true), rest)),
        [b'%', letter, rest @ ..] => Ok((ByteSet::escaped(*letter), rest)),
        [] | [b'%'] => Err("ends with %"),
        [b'[', rest @ ..] => bracketed(rest),
        [byte, rest @ ..] => Ok((ByteSet::of([*byte]), rest)),
    }
}

/// The set that follows a `[`, and the rest of the pattern. A `]` that comes first is a member of the set.
fn bracketed(pattern: &[u8]) -> Result<(ByteSet, &[u8]), &'static str> {
    let members = pattern.strip_prefix(b"^").unwrap_or(pattern);
    let mut set = ByteSet::default();
    let mut rest = members;
    loop {
        let (more, after_member) = match rest {
            [b']', after @ ..] if rest.len() < members.len() => {
                return Ok((set.inverted_if(members.len() < pattern.len()), after));
            }
            [b'%', letter, rest @ ..] => (ByteSet::escaped(*letter), rest),
            [low, b'-', high, rest @ ..] if *high != b']' => (ByteSet::of(*low..=*high), rest),
            [byte, rest @ ..] => (ByteSet::of([*byte]), rest),
            [] => return Err("has a [ with no ]"),
        };
        set = set.union(more);
        rest = after_member;
    }
}

struct Search<'a> {
    text: &'a [u8],
    /// A pattern has no alternatives, so a match overwrites whatever failed attempts left here.
    captures: Vec<Capture>,
    steps: usize,
    check: &'a dyn Fn() -> mlua::Result<()>,
}

impl Search<'_> {
    /// Where a match of `items` that starts at `at` ends.
    fn end_of(&mut self, mut items: &[Item], mut at: usize) -> mlua::Result<Option<usize>> {
        while let [item, later @ ..] = items {
            self.count_steps(1)?;
            let rest = &self.text[at..];
            let length = match item {
                Item::One(set) => rest.first().filter(|byte| set.contains(**byte)).map(|_| 1),
                Item::Greedy(set, most) => {
                    let run = rest.iter().take(*most).take_while(|byte| set.contains(**byte)).count();
                    return self.first_end_of(later, (at..=at + run).rev());
                }
                Item::Lazy(set) => {
                    let further = rest.iter().zip(at + 1..).take_while(|(byte, _)| set.contains(**byte));
                    return self.first_end_of(later, [at].into_iter().chain(further.map(|(_, next)| next)));
                }
                Item::Open(number) | Item::Position(number) => {
                    self.captures[*number] = Capture::Position(at);
                    Some(0)
                }
                Item::Close(number) => {
                    let (Capture::Position(start) | Capture::Text(Range { start, .. })) = self.captures[*number];
                    self.captures[*number] = Capture::Text(start..at);
                    Some(0)
                }
                Item::BackReference(number) => match self.captures[*number].clone() {
                    Capture::Text(range) => {
                        self.count_steps(range.len())?;
                        rest.starts_with(&self.text[range.clone()]).then_some(range.len())
                    }
                    Capture::Position(_) => None,
                },
                Item::Balanced(opening, closing) => {
                    self.count_steps(rest.len())?;
                    balanced_length(rest, *opening, *closing)
                }
                Item::Frontier(set) => {
                    let before = self.text[..at].last().unwrap_or(&0);
                    let after = rest.first().unwrap_or(&0);
                    (!set.contains(*before) && set.contains(*after)).then_some(0)
                }
                Item::End => rest.is_empty().then_some(0),
            };
            let Some(length) = length else { return Ok(None) };
            items = later;
            at += length;
        }
        Ok(Some(at))
    }

    fn first_end_of(&mut self, items: &[Item], starts: impl Iterator<Item = usize>) -> mlua::Result<Option<usize>> {
        starts.map(|start| self.end_of(items, start)).find_map(Result::transpose).transpose()
    }

    fn count_steps(&mut self, steps: usize) -> mlua::Result<()> {
        self.steps += steps;
        if self.steps < STEPS_PER_CHECK {
            return Ok(());
        }
        self.steps = 0;
        (self.check)()
    }
}

fn balanced_length(text: &[u8], opening: u8, closing: u8) -> Option<usize> {
    let mut depth = 1usize;
    let inside = text.strip_prefix(&[opening])?.iter().position(|byte| {
        depth = if *byte == closing { depth - 1 } else { depth + usize::from(*byte == opening) };
        depth == 0
    });
    Some(inside? + 2)
}
