//! A Lua state that holds one script. What the script can reach is decided by `library.lua`.

use keelson_api::config::Operation;
use keelson_core::object::ObjectExt;
use mlua::{Function, Lua, LuaOptions, LuaString, StdLib, Table, Value as LuaValue, chunk::ChunkMode};
use serde_json::Value;

use super::{
    fault::{self, Fault},
    json::{Empties, Inputs},
    kube, meter, numbers, rewrite, strings,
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
    run: Function,
    unopened: Table,
}

/// Marks a call whose script must not get a word out.
struct Confidential(bool);

pub(super) fn is_secret([object, _]: &Arguments) -> bool {
    object.group_kind() == ("", "Secret")
}

/// Source to bytecode. Lua doesn't verify bytecode, so it is never taken from anywhere else.
pub(super) fn compile(source: &str) -> Result<Vec<u8>, Fault> {
    if source.len() > MAX_SOURCE_BYTES {
        let text = format!("it is longer than {} KiB", MAX_SOURCE_BYTES >> 10);
        return Err(Fault::Syntax { line: Default::default(), text });
    }
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?;
    let load = |source: &[u8]| lua.load(source).set_name(SCRIPT_CHUNK).set_mode(ChunkMode::Text).into_function();
    let as_written = load(source.as_bytes()).map_err(|error| {
        let message = fault::message(&error);
        let (line, text) = fault::split_position(&message);
        Fault::Syntax { line, text: fault::tidy(text) }
    })?;
    // The rewrite doubles a concatenation's operands, and the parser takes only about 200.
    Ok(load(&rewrite::rewrite(source.as_bytes())).unwrap_or(as_written).dump(false))
}

impl Vm {
    pub(super) fn new(code: &[u8]) -> Result<Self, Fault> {
        let lua = Lua::new_with(StdLib::MATH | StdLib::OS | StdLib::STRING | StdLib::TABLE, LuaOptions::new())?;
        let (run, unopened) = lua.load(include_str!("library.lua")).set_name("=library").call(host(&lua)?)?;
        let script = lua.load(code).set_name(SCRIPT_CHUNK).set_mode(ChunkMode::Binary).into_function()?;
        Ok(Self { lua, script, run, unopened })
    }

    pub(super) fn is_worth_keeping(&self) -> bool {
        self.lua.used_memory() <= MAX_IDLE_BYTES
    }

    /// Runs the script's top level only.
    pub(super) fn check(&self, operation: Operation) -> Result<(), Fault> {
        self.metered(|| self.enter(operation, None).map(drop))
    }

    pub(super) fn call(&self, operation: Operation, arguments: &Arguments) -> Result<Results, Fault> {
        self.lua.set_app_data(Confidential(is_secret(arguments)));
        let inputs = Inputs::new(&self.lua, Some(&self.unopened))?;
        let (object, extra) = (inputs.add(&arguments[0])?, inputs.add(&arguments[1])?);
        let empties = match operation {
            Operation::Retain | Operation::ReviseReplica => Empties::Like(arguments),
            Operation::AggregateStatus => Empties::Like(&arguments[..1]),
            Operation::InterpretStatus => Empties::Like(std::slice::from_ref(&arguments[0]["status"])),
            _ => Empties::Dropped,
        };
        self.lua.scope(|scope| {
            let fill = scope.create_function(|_, table: Table| inputs.fill(&table))?;
            Ok(self.metered(|| {
                let (first, second) = self.enter(operation, Some((fill, object, extra)))?;
                let second = if operation == Operation::InterpretReplica { second } else { LuaValue::Nil };
                Ok([inputs.read(first, empties)?, inputs.read(second, empties)?])
            }))
        })?
    }

    fn metered<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        meter::start(&self.lua)?;
        let outcome = work();
        if matches!(outcome, Err(Fault::Memory(_))) {
            meter::out_of_memory(&self.lua);
        }
        meter::stop(&self.lua).and(outcome)
    }

    /// `call` holds the function that fills an unopened map, and the two arguments.
    fn enter(
        &self,
        operation: Operation,
        call: Option<(Function, LuaValue, LuaValue)>,
    ) -> Result<(LuaValue, LuaValue), Fault> {
        let name = function_name(operation);
        self.lua.remove_app_data::<Fault>();
        let outcome = match call {
            Some((fill, object, extra)) => self.run.call((&self.script, name, fill, object, extra)),
            None => self.run.call((&self.script, name)),
        };
        match outcome? {
            (true, true, first, second) => Ok((first, second)),
            (true, false, ..) => Err(Fault::Undefined(name)),
            // Lua calls `report` for every error but a failed allocation.
            (false, ..) => Err(self.lua.remove_app_data().unwrap_or(Fault::Memory(Default::default()))),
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
        LuaValue::Error(error) => matches!(fault::root_cause(error), mlua::Error::MemoryError(_)),
        _ => false,
    };
    if is_memory {
        meter::out_of_memory(lua);
    }
    meter::check(lua)?;
    match error {
        LuaValue::Error(error) => lua.create_string(fault::message(&error)).map(LuaValue::String),
        LuaValue::String(text) if text.as_bytes().starts_with(b"library:") => {
            lua.create_string(fault::split_position(&text.to_string_lossy()).1).map(LuaValue::String)
        }
        other => Ok(other),
    }
}

/// Notes an error that nothing caught, while the stack still shows its line.
fn report(lua: &Lua, error: LuaValue) -> mlua::Result<()> {
    let text = match caught(lua, error) {
        Ok(LuaValue::String(text)) => fault::tidy(fault::split_position(&text.to_string_lossy()).1),
        Ok(other) => format!("it raised an error that is {}, not a string", super::json::type_of(&other)),
        // The meter knows why.
        Err(_) => return Ok(()),
    };
    lua.set_app_data(Fault::Raised { line: meter::current_line(lua), text });
    Ok(())
}

fn log(lua: &Lua, text: LuaString) -> mlua::Result<()> {
    if !lua.app_data_ref::<Confidential>().is_some_and(|confidential| confidential.0) {
        tracing::debug!(text = fault::tidy(&text.to_string_lossy()), "a Lua script printed");
    }
    Ok(())
}
