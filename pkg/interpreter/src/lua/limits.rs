//! Enforces the time and memory limits of one call, and finds the line at which the script went over them.

use std::time::{Duration, Instant};

use mlua::{HookTriggers, Lua, VmState};

use super::error::{ScriptError, ScriptLine};

pub(super) const MAX_TIME: Duration = Duration::from_secs(1);
pub(super) const MAX_MEMORY: usize = 64 << 20;
/// Small, because one instruction may copy megabytes. A prime, so that the samples visit every line of a loop.
const INSTRUCTIONS_PER_SAMPLE: u32 = 101;
/// How far up the stack the script's own frame is looked for, past those of the library.
const MAX_LIBRARY_FRAMES: usize = 12;

/// What the call in progress has used so far. The Lua state holds it as app data.
struct Usage {
    started: Instant,
    /// The line of the latest sample, which a memory error reports. A failed allocation unwinds the stack before its
    /// own line can be read.
    latest_line: ScriptLine,
    /// The highest line that was sampled in the second half of the time limit. Unlike the line at which time happens to
    /// run out, it is the same on every try.
    furthest_line: ScriptLine,
    /// The limit that was exceeded. Once this is set, nothing that the script does clears it.
    exceeded: Option<ScriptError>,
}

pub(super) fn start(lua: &Lua) -> mlua::Result<()> {
    lua.set_app_data(Usage {
        started: Instant::now(),
        latest_line: ScriptLine(None),
        furthest_line: ScriptLine(None),
        exceeded: None,
    });
    lua.set_memory_limit(lua.used_memory() + MAX_MEMORY)?;
    lua.set_global_hook(HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_SAMPLE), |lua, _| {
        sample(lua);
        check(lua).map(|()| VmState::Continue)
    })
}

/// Lifts the limits, and fails if one was exceeded.
pub(super) fn stop(lua: &Lua) -> Result<(), ScriptError> {
    lua.remove_global_hook();
    lua.set_memory_limit(0)?;
    lua.remove_app_data::<Usage>().and_then(|usage| usage.exceeded).map_or(Ok(()), Err)
}

/// Fails once a limit has been reached. The hook can't interrupt Rust, so whatever may take long there calls this.
pub(super) fn check(lua: &Lua) -> mlua::Result<()> {
    let Some(mut usage) = lua.app_data_mut::<Usage>() else { return Ok(()) };
    if usage.exceeded.is_none() && usage.started.elapsed() > MAX_TIME {
        usage.exceeded = Some(ScriptError::Timeout(usage.furthest_line.max(current_line(lua))));
    }
    usage.exceeded.as_ref().map_or(Ok(()), |error| Err(mlua::Error::runtime(error)))
}

pub(super) fn out_of_memory(lua: &Lua) {
    if let Some(mut usage) = lua.app_data_mut::<Usage>() {
        let line = usage.latest_line;
        usage.exceeded.get_or_insert(ScriptError::OutOfMemory(line));
    }
}

pub(super) fn current_line(lua: &Lua) -> ScriptLine {
    let frames = (0..MAX_LIBRARY_FRAMES).map_while(|level| {
        lua.inspect_stack(level, |frame| {
            let line = frame.current_line()?;
            if frame.source().source.is_some_and(is_script) { Some(line) } else { None }
        })
    });
    ScriptLine(frames.flatten().next())
}

fn is_script(chunk: impl AsRef<str>) -> bool {
    chunk.as_ref() == super::vm::SCRIPT_CHUNK
}

fn sample(lua: &Lua) {
    let line = current_line(lua);
    if let Some(mut usage) = lua.app_data_mut::<Usage>() {
        usage.latest_line = line;
        if usage.started.elapsed() > MAX_TIME / 2 {
            usage.furthest_line = usage.furthest_line.max(line);
        }
    }
}
