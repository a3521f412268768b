//! Converts JSON to Lua values and back.
//!
//! Lua has one kind of table, no null and only floats. So each table that goes in is remembered with the JSON that it
//! came from, and on the way out whatever Lua couldn't hold is taken from there.
//!
//! Most scripts look at a few fields of a large object. So a map goes in lazily, as an empty table whose metatable
//! fills it on first use. A map that was never used comes out as a copy of its JSON.

use std::{cell::RefCell, collections::HashMap, ffi::c_void, fmt};

use mlua::{Lua, Table, Value as LuaValue};
use serde_json::{Map, Number, Value};

use super::{
    error::{self, ScriptError},
    limits, numbers,
};

/// The deepest nesting that serde_json can parse.
const MAX_DEPTH: usize = 128;
/// A table that is used twice is copied twice, so a result can be far larger than the script's memory.
const MAX_BYTES: usize = 8 << 20;
/// What an entry and a table count towards [`MAX_BYTES`], beside their text. In memory they take eight times that.
const ENTRY_BYTES: usize = 8;
const TABLE_BYTES: usize = 72;
/// From this magnitude on, neighbouring integers convert to the same float.
const INEXACT_FROM: f64 = (1u64 << 53) as f64;

/// What becomes of an empty table within a result.
#[derive(Clone, Copy)]
pub(super) enum EmptyTables<'a> {
    /// The result is read into a struct, to which empty and absent are the same.
    Dropped,
    /// An empty table that came from JSON stays a map or a list. A new one takes the shape that these objects have at
    /// its path. If they have nothing there it is dropped, since an API server would reject a wrong guess.
    ShapedLike(&'a [Value]),
}

/// The JSON that a script was given.
pub(super) struct Inputs<'a> {
    lua: &'a Lua,
    /// The metatable of a map that is not filled yet. With none, every map is filled at once.
    lazy_metatable: Option<&'a Table>,
    /// The JSON that each table came from, by the table's address.
    origins: RefCell<HashMap<*const c_void, &'a Value>>,
    /// Keeps every table of `origins` alive, so that no other gets its address.
    tables: Table,
    /// The integers that a float may not hold, by that float's bits. `None` where two share one.
    large_integers: RefCell<HashMap<u64, Option<&'a Number>>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(lua: &'a Lua, lazy_metatable: Option<&'a Table>) -> mlua::Result<Self> {
        Ok(Self {
            lua,
            lazy_metatable,
            origins: RefCell::default(),
            tables: lua.create_table()?,
            large_integers: RefCell::default(),
        })
    }

    pub(super) fn add(&self, value: &'a Value) -> mlua::Result<LuaValue> {
        let table = match value {
            Value::Null => return Ok(LuaValue::Nil),
            Value::Bool(flag) => return Ok(LuaValue::Boolean(*flag)),
            Value::Number(number) => return Ok(self.add_number(number)),
            Value::String(text) => return self.lua.create_string(text).map(LuaValue::String),
            Value::Array(items) => self.lua.create_table_with_capacity(items.len(), 0)?,
            Value::Object(members) => self.lua.create_table_with_capacity(0, members.len())?,
        };
        self.tables.raw_push(&table)?;
        self.origins.borrow_mut().insert(table.to_pointer(), value);
        match self.lazy_metatable {
            // Lua takes a table's length without asking its metatable, so a list must be filled at once.
            Some(lazy_metatable) if value.is_object() => table.set_metatable(Some(lazy_metatable.clone()))?,
            _ => self.fill(&table)?,
        }
        Ok(LuaValue::Table(table))
    }

    pub(super) fn fill(&self, table: &Table) -> mlua::Result<()> {
        match self.origin_of(table) {
            Value::Array(items) => {
                (1..).zip(items).try_for_each(|(index, item)| table.raw_seti(index, self.add(item)?))
            }
            Value::Object(members) => {
                members.iter().try_for_each(|(name, member)| table.raw_set(name.as_str(), self.add(member)?))?;
                table.set_metatable(None)
            }
            _ => Ok(()),
        }
    }

    /// Converts a script's result to JSON. A result that is itself an empty table of no known shape reads as an empty
    /// map.
    pub(super) fn read(&self, value: LuaValue, empty_tables: EmptyTables<'_>) -> Result<Value, ScriptError> {
        let mut reader = Reader { inputs: self, empty_tables, path: Vec::new(), ancestors: Vec::new(), bytes: 0 };
        Ok(reader.value(value, &Value::Null)?.unwrap_or_else(|| Map::new().into()))
    }

    /// The JSON that a table came from. Null for a table that the script made.
    fn origin_of(&self, table: &Table) -> &'a Value {
        self.origins.borrow().get(&table.to_pointer()).copied().unwrap_or(&Value::Null)
    }

    fn add_number(&self, number: &'a Number) -> LuaValue {
        let float = number.as_f64().unwrap_or_default();
        if float.abs() >= INEXACT_FROM && !number.is_f64() {
            self.large_integers
                .borrow_mut()
                .entry(float.to_bits())
                .or_insert(Some(number))
                .take_if(|known| *known != number);
        }
        LuaValue::Number(float)
    }
}

/// The name of a value's type, with its article, for use in a message.
pub(super) fn type_of(value: &LuaValue) -> &'static str {
    match value {
        LuaValue::Nil => "nil",
        LuaValue::Boolean(_) => "a boolean",
        LuaValue::Integer(_) | LuaValue::Number(_) => "a number",
        LuaValue::String(_) => "a string",
        LuaValue::Table(_) => "a table",
        _ => "a function",
    }
}

enum Key {
    Name(String),
    /// A position in a list, counted from 1 as in Lua.
    Index(usize),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, ".{}", error::sanitize(name)),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}

/// Converts one result to JSON, within the limits on depth and size.
struct Reader<'a, 'json> {
    inputs: &'a Inputs<'json>,
    empty_tables: EmptyTables<'a>,
    path: Vec<Key>,
    /// The addresses of the tables that are being read, to detect a cycle.
    ancestors: Vec<*const c_void>,
    bytes: usize,
}

impl Reader<'_, '_> {
    /// `original` is the JSON that was in the same place of the same table when it came in. `None` drops the value.
    fn value(&mut self, value: LuaValue, original: &Value) -> Result<Option<Value>, ScriptError> {
        Ok(Some(match value {
            LuaValue::Nil => Value::Null,
            LuaValue::Boolean(flag) => flag.into(),
            LuaValue::Integer(integer) => self.number(integer as f64, original)?.into(),
            LuaValue::Number(float) => self.number(float, original)?.into(),
            LuaValue::String(text) => self.text(&text.as_bytes())?.into(),
            LuaValue::Table(table) => return self.table(&table),
            other => return Err(self.invalid(format_args!("is {}", type_of(&other)))),
        }))
    }

    fn number(&self, float: f64, original: &Value) -> Result<Number, ScriptError> {
        if let Some(unchanged) = original.as_number().filter(|original| original.as_f64() == Some(float)) {
            return Ok(unchanged.clone());
        }
        if let Some(moved) = self.inputs.large_integers.borrow().get(&float.to_bits()) {
            return moved
                .cloned()
                .ok_or_else(|| self.invalid("is one of two large integers that Lua can't tell apart"));
        }
        let number = numbers::as_integer(float).map(Number::from).or_else(|| Number::from_f64(float));
        number.ok_or_else(|| self.invalid("is not a finite number"))
    }

    fn text(&mut self, bytes: &[u8]) -> Result<String, ScriptError> {
        self.grow(bytes.len())?;
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), String::from))
    }

    fn table(&mut self, table: &Table) -> Result<Option<Value>, ScriptError> {
        limits::check(self.inputs.lua)?;
        let address = table.to_pointer();
        let origin = self.inputs.origin_of(table);
        if table.has_metatable() {
            if origin.is_object() && matches!(self.empty_tables, EmptyTables::ShapedLike(_)) {
                self.measure(origin, self.ancestors.len())?;
                return Ok(Some(origin.clone()));
            }
            // Any look-up fills a lazy map, whichever `Inputs` it belongs to.
            table.get::<LuaValue>(0)?;
        }
        if self.ancestors.contains(&address) {
            return Err(self.invalid("is a table that contains itself"));
        }
        self.descend(self.ancestors.len())?;

        let mut members = Map::new();
        let mut items = Vec::new();
        let mut named = false;
        let mut failure = None;
        self.ancestors.push(address);
        let walked = table.for_each(|key, value| {
            match self.entry(key, value, origin) {
                Ok((Key::Name(name), value)) => {
                    named = true;
                    members.extend(value.map(|value| (name, value)));
                }
                Ok((Key::Index(index), value)) => items.push((index, value)),
                Err(error) => return Err(mlua::Error::runtime(failure.insert(error))),
            }
            Ok(())
        });
        self.ancestors.pop();
        failure.map_or(Ok(()), Err)?;
        walked?;

        match (named, items.is_empty(), self.empty_tables) {
            (true, false, _) => Err(self.invalid("has both named and numbered entries")),
            (true, true, _) => Ok(Some(self.map(members, origin))),
            (false, false, _) => self.list(items, origin).map(Some),
            (false, true, EmptyTables::Dropped) => Ok(None),
            (false, true, EmptyTables::ShapedLike(models)) => Ok(match origin {
                Value::Object(_) => Some(self.map(members, origin)),
                Value::Array(_) => Some(self.list(items, origin)?),
                _ => self.new_empty(models),
            }),
        }
    }

    fn entry(&mut self, key: LuaValue, value: LuaValue, origin: &Value) -> Result<(Key, Option<Value>), ScriptError> {
        self.grow(ENTRY_BYTES)?;
        let key = match key {
            LuaValue::String(name) => Key::Name(self.text(&name.as_bytes())?),
            LuaValue::Integer(index @ 1..) => Key::Index(usize::try_from(index).unwrap_or(usize::MAX)),
            _ => return Err(self.invalid("has a key that is neither a string nor a whole number from 1")),
        };
        let original = match &key {
            _ if !matches!(value, LuaValue::Integer(_) | LuaValue::Number(_)) => &Value::Null,
            Key::Name(name) => &origin[name],
            Key::Index(index) => &origin[index - 1],
        };
        self.path.push(key);
        let value = self.value(value, original)?;
        Ok((self.path.pop().expect("the key was just pushed"), value))
    }

    fn map(&mut self, mut members: Map<String, Value>, origin: &Value) -> Value {
        if matches!(self.empty_tables, EmptyTables::ShapedLike(_)) {
            for (name, _) in origin.as_object().into_iter().flatten().filter(|(_, member)| member.is_null()) {
                self.bytes += ENTRY_BYTES + name.len();
                members.entry(name).or_insert(Value::Null);
            }
        }
        members.into()
    }

    /// Only a list that came in with nulls may have holes.
    fn list(&mut self, mut items: Vec<(usize, Option<Value>)>, origin: &Value) -> Result<Value, ScriptError> {
        items.sort_by_key(|(index, _)| *index);
        let original = origin.as_array().map_or(&[][..], Vec::as_slice);
        let nulls = original.iter().filter(|item| item.is_null()).count();
        let last = items.last().map_or(0, |(index, _)| *index);
        if last > items.len() + nulls {
            return Err(self.invalid("is a list with a gap"));
        }
        self.grow(nulls * ENTRY_BYTES)?;
        let ends_with_nulls = original.iter().skip(last).all(Value::is_null);
        let mut list = vec![Some(Value::Null); if ends_with_nulls { last.max(original.len()) } else { last }];
        for (index, item) in items {
            list[index - 1] = item;
        }
        Ok(list.into_iter().flatten().collect())
    }

    fn new_empty(&self, models: &[Value]) -> Option<Value> {
        // `emptyDir` is the one Kubernetes field that is always a map, and is usually an empty one.
        let is_empty_dir = matches!(self.path.last(), Some(Key::Name(name)) if name == "emptyDir");
        models.iter().find_map(|model| shape_at(model, &self.path)).or(is_empty_dir.then(|| Map::new().into()))
    }

    /// Counts the JSON of an unused lazy map towards the limits, as if it had been read from tables.
    fn measure(&mut self, value: &Value, depth: usize) -> Result<(), ScriptError> {
        match value {
            Value::String(text) => self.grow(text.len()),
            Value::Array(items) => {
                self.descend(depth)?;
                self.grow(items.len() * ENTRY_BYTES)?;
                items.iter().try_for_each(|item| self.measure(item, depth + 1))
            }
            Value::Object(members) => {
                self.descend(depth)?;
                self.grow(members.keys().map(|name| ENTRY_BYTES + name.len()).sum())?;
                members.values().try_for_each(|member| self.measure(member, depth + 1))
            }
            _ => Ok(()),
        }
    }

    /// Enters a table that is inside `depth` others.
    fn descend(&mut self, depth: usize) -> Result<(), ScriptError> {
        if depth == MAX_DEPTH {
            return Err(ScriptError::InvalidResult(format!("it nests more than {MAX_DEPTH} levels deep")));
        }
        self.grow(TABLE_BYTES)
    }

    fn grow(&mut self, bytes: usize) -> Result<(), ScriptError> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            return Err(ScriptError::InvalidResult(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(())
    }

    fn invalid(&self, problem: impl fmt::Display) -> ScriptError {
        let path: String = self.path.iter().map(Key::to_string).collect();
        let place = if path.is_empty() { "it" } else { path.strip_prefix('.').unwrap_or(&path) };
        ScriptError::InvalidResult(format!("{} {problem}", error::sanitize(place)))
    }
}

/// An empty map or list, if there is a map or list at the path. Any entry of a list stands for the others.
fn shape_at(model: &Value, path: &[Key]) -> Option<Value> {
    match (model, path) {
        (Value::Object(_), []) => Some(Map::new().into()),
        (Value::Array(_), []) => Some(Value::Array(Vec::new())),
        (Value::Object(members), [Key::Name(name), rest @ ..]) => shape_at(members.get(name)?, rest),
        (Value::Array(items), [Key::Index(_), rest @ ..]) => items.iter().find_map(|item| shape_at(item, rest)),
        _ => None,
    }
}
