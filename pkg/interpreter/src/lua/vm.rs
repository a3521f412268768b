//! A Lua state that holds one script. What the script can reach is decided by `library.lua`.

use keelson_api::config::Operation;
use keelson_core::object::ObjectExt;
use mlua::{Function, Lua, LuaOptions, LuaString, StdLib, Table, Value as LuaValue, chunk::ChunkMode};
use serde_json::Value;

use super::{
    dialect,
    error::{self, ScriptError},
    json::{EmptyTables, Inputs},
    jumps, kube, limits, numbers, rewrite, strings,
};

pub(super) const SCRIPT_CHUNK: &str = "=script";
/// Compiling can't be interrupted, and for some texts it is quadratic.
const MAX_SOURCE_BYTES: usize = 256 << 10;
/// A state that has grown beyond this is dropped, which is the only way to get all of its memory back.
const MAX_IDLE_BYTES: usize = 1 << 20;
/// The value that Lua raises when an allocation fails.
const NO_MEMORY: &str = "not enough memory";

/// The object, and a second argument or null.
pub(super) type Arguments = [Value; 2];
/// Only `GetReplicas` has a second result.
pub(super) type Results = [Value; 2];

pub(super) struct Vm {
    lua: Lua,
    script: Function,
    /// The entry point of `library.lua`, which calls a function of the script.
    run: Function,
    /// The metatable of a map that is filled on first use.
    lazy_metatable: Table,
}

/// Whether the call in progress is about a Secret, in which case nothing that the script prints is logged.
struct IsSecret(bool);

pub(super) fn is_secret([object, _]: &Arguments) -> bool {
    object.group_kind() == ("", "Secret")
}

/// Compiles source to bytecode. Lua doesn't verify bytecode, so bytecode from any other origin must never be loaded.
pub(super) fn compile(source: &str) -> Result<Vec<u8>, ScriptError> {
    if source.len() > MAX_SOURCE_BYTES {
        let text = format!("it is longer than {} KiB", MAX_SOURCE_BYTES >> 10);
        return Err(ScriptError::Syntax { line: Default::default(), text });
    }
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?;
    if let Ok(code) = compile_standard(&lua, source.as_bytes()) {
        return Ok(code);
    }
    let code = compile_standard(&lua, &dialect::translate(source.as_bytes())?)?;
    jumps::link(&code)
        .ok_or_else(|| ScriptError::Syntax { line: Default::default(), text: "a goto jumps too far".into() })
}

fn compile_standard(lua: &Lua, source: &[u8]) -> Result<Vec<u8>, ScriptError> {
    let load = |source: &[u8]| lua.load(source).set_name(SCRIPT_CHUNK).set_mode(ChunkMode::Text).into_function();
    let as_written = load(source).map_err(|error| {
        let message = error::message(&error);
        let (line, text) = error::split_position(&message);
        ScriptError::Syntax { line, text: error::sanitize(text) }
    })?;
    // The rewrite doubles a concatenation's operands, and the parser takes only about 200. A script that then has too
    // many runs as it was written.
    Ok(load(&rewrite::rewrite(source)).unwrap_or(as_written).dump(false))
}

impl Vm {
    pub(super) fn new(code: &[u8]) -> Result<Self, ScriptError> {
        let lua = Lua::new_with(StdLib::MATH | StdLib::OS | StdLib::STRING | StdLib::TABLE, LuaOptions::new())?;
        let (run, lazy_metatable) = lua.load(include_str!("library.lua")).set_name("=library").call(host(&lua)?)?;
        let script = lua.load(code).set_name(SCRIPT_CHUNK).set_mode(ChunkMode::Binary).into_function()?;
        Ok(Self { lua, script, run, lazy_metatable })
    }

    pub(super) fn is_reusable(&self) -> bool {
        self.lua.used_memory() <= MAX_IDLE_BYTES
    }

    /// Runs only the script's top level, and checks that it defines the operation's function.
    pub(super) fn check(&self, operation: Operation) -> Result<(), ScriptError> {
        self.with_limits(|| self.run_function(operation, None).map(drop))
    }

    pub(super) fn call(&self, operation: Operation, arguments: &Arguments) -> Result<Results, ScriptError> {
        self.lua.set_app_data(IsSecret(is_secret(arguments)));
        let inputs = Inputs::new(&self.lua, Some(&self.lazy_metatable))?;
        let object = inputs.add(&arguments[0])?;
        let extra = inputs.add(&arguments[1])?;
        let empty_tables = match operation {
            Operation::Retain | Operation::ReviseReplica => EmptyTables::ShapedLike(arguments),
            Operation::AggregateStatus => EmptyTables::ShapedLike(&arguments[..1]),
            Operation::InterpretStatus => EmptyTables::ShapedLike(std::slice::from_ref(&arguments[0]["status"])),
            _ => EmptyTables::Dropped,
        };
        self.lua.scope(|scope| {
            let fill = scope.create_function(|_, table: Table| inputs.fill(&table))?;
            Ok(self.with_limits(|| {
                let (first, second) = self.run_function(operation, Some((fill, object, extra)))?;
                let second = if operation == Operation::InterpretReplica { second } else { LuaValue::Nil };
                Ok([inputs.read(first, empty_tables)?, inputs.read(second, empty_tables)?])
            }))
        })?
    }

    fn with_limits<T>(&self, work: impl FnOnce() -> Result<T, ScriptError>) -> Result<T, ScriptError> {
        limits::start(&self.lua)?;
        let outcome = work();
        if matches!(outcome, Err(ScriptError::OutOfMemory(_))) {
            limits::out_of_memory(&self.lua);
        }
        limits::stop(&self.lua).and(outcome)
    }

    /// `call` holds the function that fills a lazy map, and the two arguments. With `None`, the operation's function is
    /// looked up but not called.
    fn run_function(
        &self,
        operation: Operation,
        call: Option<(Function, LuaValue, LuaValue)>,
    ) -> Result<(LuaValue, LuaValue), ScriptError> {
        let name = function_name(operation);
        self.lua.remove_app_data::<ScriptError>();
        let outcome = match call {
            Some((fill, object, extra)) => self.run.call((&self.script, name, fill, object, extra)),
            None => self.run.call((&self.script, name)),
        };
        match outcome? {
            (true, true, first, second) => Ok((first, second)),
            (true, false, ..) => Err(ScriptError::Undefined(name)),
            // Lua calls `report` for every error but a failed allocation.
            (false, ..) => Err(self.lua.remove_app_data().unwrap_or(ScriptError::OutOfMemory(Default::default()))),
        }
    }
}

fn function_name(operation: Operation) -> &'static str {
    match operation {
        Operation::InterpretReplica => "GetReplicas",
        Operation::InterpretComponent => "GetComponents",
        Operation::ReviseReplica => "ReviseReplica",
        Operation::Retain => "Retain",
        Operation::InterpretStatus => "ReflectStatus",
        Operation::InterpretHealth => "InterpretHealth",
        Operation::AggregateStatus => "AggregateStatus",
        Operation::InterpretDependency => "GetDependencies",
    }
}

/// What `library.lua` needs from Rust.
fn host(lua: &Lua) -> mlua::Result<Table> {
    let host = lua.create_table()?;
    host.set("caught", lua.create_function(caught)?)?;
    host.set("report", lua.create_function(report)?)?;
    host.set("log", lua.create_function(log)?)?;
    host.set("find", lua.create_function(strings::find)?)?;
    host.set("match", lua.create_function(strings::captures)?)?;
    host.set("digits", lua.create_function(|_, number| Ok(numbers::text(number)))?)?;
    host.set("JOINT", rewrite::JOINT)?;
    host.set("ORDERED", rewrite::ORDERED)?;
    host.set("kube", kube::module(lua)?)?;
    Ok(host)
}

/// What `pcall` gives the script for an error. It fails in turn if the error is that a limit was reached.
fn caught(lua: &Lua, error: LuaValue) -> mlua::Result<LuaValue> {
    let is_memory = match &error {
        LuaValue::String(text) => *text == NO_MEMORY,
        LuaValue::Error(error) => matches!(error::root_cause(error), mlua::Error::MemoryError(_)),
        _ => false,
    };
    if is_memory {
        limits::out_of_memory(lua);
    }
    limits::check(lua)?;
    match error {
        LuaValue::Error(error) => lua.create_string(error::message(&error)).map(LuaValue::String),
        LuaValue::String(text) if text.as_bytes().starts_with(b"library:") => {
            lua.create_string(error::split_position(&text.to_string_lossy()).1).map(LuaValue::String)
        }
        other => Ok(other),
    }
}

/// Records an error that the script didn't catch, while the stack still shows its line.
fn report(lua: &Lua, error: LuaValue) -> mlua::Result<()> {
    let text = match caught(lua, error) {
        Ok(LuaValue::String(text)) => error::sanitize(error::split_position(&text.to_string_lossy()).1),
        Ok(other) => format!("it raised an error that is {}, not a string", super::json::type_of(&other)),
        // A limit was exceeded, and `limits::stop` will report it.
        Err(_) => return Ok(()),
    };
    lua.set_app_data(ScriptError::Runtime { line: limits::current_line(lua), text });
    Ok(())
}

fn log(lua: &Lua, text: LuaString) -> mlua::Result<()> {
    if !lua.app_data_ref::<IsSecret>().is_some_and(|is_secret| is_secret.0) {
        tracing::debug!(text = error::sanitize(&text.to_string_lossy()), "a Lua script printed");
    }
    Ok(())
}
