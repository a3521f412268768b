-- Everything that a script can reach. This file sees the state's real globals; a script sees only `base`, through an
-- environment that is new for each call.
--
-- The time limit is checked between instructions. So a C function that could run for long is replaced here, by Lua or
-- by Rust that checks the time itself.

local host = ...
local digits, find = host.digits, host.find
local error, select, type = error, select, type

-- The state of the call in progress, which `run` resets.
local fill, library_copies, assigned, object_ids, key_orders

local function expect(value, wanted, name)
  if type(value) ~= wanted then
    error("bad argument to '" .. name .. "' (" .. wanted .. " expected, got " .. type(value) .. ")", 0)
  end
end

-- Lazy maps -----------------------------------------------------------------------------------------------------------

-- A map is filled on first use. Only `next` would notice, since a script has no other raw access to a table.
local lazy_metatable = {
  __index = function(map, key)
    fill(map)
    return map[key]
  end,
  __newindex = function(map, key, value)
    fill(map)
    map[key] = value
  end,
}

local function ensure_filled(map, name)
  expect(map, "table", name)
  if getmetatable(map) == lazy_metatable then
    fill(map)
  end
end

local function next_entry(map, key)
  ensure_filled(map, "next")
  return next(map, key)
end

-- Key order -----------------------------------------------------------------------------------------------------------

-- A script's own tables remember the order of their keys, which often becomes the order of a list of conditions.
local weak = { __mode = "k" }
local ordering = {
  __newindex = function(map, key, value)
    rawset(map, key, value)
    if type(key) == "string" and value ~= nil then
      -- `order` is both a list and a set of the keys.
      local order = key_orders[map] or {}
      if not order[key] then
        key_orders[map] = order
        order[#order + 1] = key
        order[key] = true
      end
    end
  end,
}

local function ordered(map)
  return setmetatable(map, ordering)
end

-- The script's `pairs`. Numbered entries and those of the table's constructor come first.
local function entries(map)
  ensure_filled(map, "pairs")
  local order = key_orders[map]
  if not order then
    return next, map, nil
  end
  local keys = {}
  local position = 0
  for key in next, map do
    if order[key] ~= true then
      keys[#keys + 1] = key
    end
  end
  for _, key in ipairs(order) do
    keys[#keys + 1] = key
  end
  return function()
    repeat
      position = position + 1
    until keys[position] == nil or map[keys[position]] ~= nil
    return keys[position], map[keys[position]]
  end
end

-- Text ----------------------------------------------------------------------------------------------------------------

-- The script's `tostring`. Tables and functions are numbered, since an address would make the same call give a
-- different result each time.
local function to_text(value)
  local kind = type(value)
  if kind == "number" then
    return digits(value)
  elseif kind == "table" or kind == "function" then
    if not object_ids[value] then
      object_ids.count = object_ids.count + 1
      object_ids[value] = object_ids.count
    end
    return kind .. ": " .. object_ids[value]
  end
  return tostring(value)
end

local function operand(value)
  local kind = type(value)
  if kind == "string" then
    return value
  elseif kind == "number" then
    return digits(value)
  end
  error("attempt to concatenate a " .. kind .. " value", 0)
end

-- `a .. b` is compiled as `a .. joint .. b`, which Lua evaluates from the right with nothing in between.
local right
local joined = setmetatable({}, { __concat = function(left) return operand(left) .. right end })
local joint = setmetatable({}, {
  __concat = function(_, value)
    right = operand(value)
    return joined
  end,
})

-- Karmada formats with Go's `Sprintf`, which never fails: it notes a value of the wrong type in the text.
local function format_value(flags, verb, value)
  local kind = type(value)
  if verb == "s" or verb == "v" or verb == "t" and kind == "boolean" or verb == "q" and kind ~= "string" then
    value = to_text(value)
    verb = verb == "q" and verb or "s"
    if verb == "s" and flags == "" then
      return value
    end
  end
  local ok, text = pcall(string.format, "%" .. flags .. verb, value)
  if ok then
    return text
  elseif verb == "" then
    return "%!(NOVERB)"
  elseif value == nil then
    return "&{}"
  elseif kind == "string" and (verb == "d" or verb == "i") then
    return "0"
  end
  return "%!" .. verb .. "(" .. (kind == "boolean" and "lua.LBool" or kind) .. "=" .. to_text(value) .. ")"
end

local function format(template, ...)
  expect(template, "string", "format")
  local values = { ... }
  local used = 0
  return (string.gsub(template, "%%([-+ #0]*%d*%.?%d*)(.?)", function(flags, verb)
    if verb == "%" then
      return "%"
    end
    used = used + 1
    return format_value(flags, verb, values[used])
  end))
end

local function gmatch(text, pattern)
  text = type(text) == "number" and digits(text) or text
  expect(text, "string", "gmatch")
  local position = 1
  local length = #text
  local function advance(first, last, ...)
    position = first and math.max(first, last) + 1 or math.huge
    if first and ... == nil then
      return string.sub(text, first, last)
    end
    return ...
  end
  return function()
    if position <= length + 1 then
      return advance(find(text, pattern, position))
    end
  end
end

local function date(template, time)
  if template and string.len(template) > 256 then
    error("the format of a date has at most 256 characters", 0)
  end
  return os.date(template, time)
end

-- Tables --------------------------------------------------------------------------------------------------------------

-- The length of a table with holes can be a billion, so these loops run in Lua, where the time limit is checked.

local function concat(list, separator, first, last)
  expect(list, "table", "concat")
  local parts = {}
  for index = math.max(first or 1, 1), math.min(last or #list, #list) do
    parts[#parts + 1] = operand(list[index])
  end
  return table.concat(parts, operand(separator or ""))
end

local function insert(list, ...)
  expect(list, "table", "insert")
  if select("#", ...) < 2 then
    list[#list + 1] = ...
    return
  end
  local position, value = ...
  expect(position, "number", "insert")
  for index = #list, math.max(position, 1), -1 do
    list[index + 1] = list[index]
  end
  list[position] = value
end

local function remove(list, position)
  expect(list, "table", "remove")
  local length = #list
  position = position and position >= 1 and position or length
  if length == 0 or position > length then
    return nil
  end
  local value = list[position]
  for index = position, length do
    list[index] = list[index + 1]
  end
  return value
end

-- The C `sort` fails if the comparison is true for equal values, as `<=` is, and Go's doesn't. Go sorts up to twelve
-- values by insertion, so for such a list even the order of ties is the same here. A longer one is merged from halves.
local function sort_range(list, first, last, is_before)
  if last - first < 12 then
    for unsorted = first + 1, last do
      local index = unsorted
      while index > first and is_before(list[index], list[index - 1]) do
        list[index], list[index - 1] = list[index - 1], list[index]
        index = index - 1
      end
    end
    return
  end
  local middle = math.floor((first + last) / 2)
  sort_range(list, first, middle, is_before)
  sort_range(list, middle + 1, last, is_before)
  local lower = {}
  for index = first, middle do
    lower[index - first + 1] = list[index]
  end
  local upper = middle + 1
  local target = first
  for index = 1, middle - first + 1 do
    while upper <= last and is_before(list[upper], lower[index]) do
      list[target] = list[upper]
      upper = upper + 1
      target = target + 1
    end
    list[target] = lower[index]
    target = target + 1
  end
end

local function sort(list, is_before)
  expect(list, "table", "sort")
  sort_range(list, 1, #list, is_before or function(a, b) return a < b end)
end

-- The C `unpack` overflows on a range of 2^31.
local function checked_unpack(list, first, last)
  expect(list, "table", "unpack")
  first = first or 1
  last = last or #list
  if not (math.abs(first) < 2 ^ 24 and math.abs(last) < 2 ^ 24) then
    error("too many results to unpack", 0)
  end
  return unpack(list, first, last)
end

-- Errors --------------------------------------------------------------------------------------------------------------

-- A script may catch any error, except that it has exceeded a limit.

local function pack(...)
  return { count = select("#", ...), ... }
end

-- The C pcall and xpcall overflow their share of the stack when they pass on many results.
local function call_and_pack(work, ...)
  return pack(work(...))
end

local function protected_call(...)
  local ok, outcome = pcall(call_and_pack, ...)
  if ok then
    return true, unpack(outcome, 1, outcome.count)
  end
  return false, host.caught(outcome)
end

-- The real xpcall would run the handler of a timeout with the hook turned off.
local function protected_call_with_handler(work, handler)
  local function handle(ok, ...)
    if ok then
      return true, ...
    end
    return false, (select(2, protected_call(handler, ...)))
  end
  return handle(protected_call(work))
end

-- The environment -----------------------------------------------------------------------------------------------------

local function merged(library, additions)
  local copy = {}
  for name, value in pairs(library) do
    copy[name] = value
  end
  for name, value in pairs(additions or {}) do
    copy[name] = value
  end
  return copy
end

local function unavailable(names, prefix)
  local stubs = {}
  for name in string.gmatch(names, "%a+") do
    stubs[name] = function() error(prefix .. name .. " is not available to scripts", 0) end
  end
  return stubs
end

local libraries = {
  kube = host.kube,
  -- A script may not seed the random generator, whose state belongs to the whole process.
  math = merged(math, {
    randomseed = function() end, huge = 1.7976931348623157e308, mod = function(a, b) return a % b end,
  }),
  os = { date = date, time = os.time },
  package = {},
  string = merged(unavailable("dump gsub rep", "string."), {
    byte = string.byte, char = string.char, find = find, format = format, gfind = gmatch, gmatch = gmatch,
    len = string.len, lower = string.lower, match = host.match, reverse = string.reverse, sub = string.sub,
    upper = string.upper,
  }),
  table = { concat = concat, getn = table.getn, insert = insert, maxn = table.maxn, remove = remove, sort = sort },
}

-- A script may add to a library, so it gets a copy. Most use few, so each is made on first use.
local function library_copy(name)
  if libraries[name] and not library_copies[name] then
    library_copies[name] = name == "package" and { loaded = {}, preload = {} } or merged(libraries[name])
  end
  return library_copies[name]
end

local function import(name)
  local package = library_copy("package")
  if not package.loaded[name] then
    local loader = package.preload[name]
    package.loaded[name] = loader and (loader(name) or true)
      or library_copy(name)
      or error("there is no module " .. to_text(name), 0)
  end
  return package.loaded[name]
end

local function log(...)
  local parts = { ... }
  for index = 1, select("#", ...) do
    parts[index] = to_text(parts[index])
  end
  host.log(table.concat(parts, " "))
end

local base = merged(
  unavailable([[collectgarbage dofile getfenv getmetatable load loadfile loadstring module newproxy rawequal rawget
    rawset setfenv setmetatable]], ""),
  {
    _VERSION = _VERSION, assert = assert, error = error, ipairs = ipairs, next = next_entry, pairs = entries,
    pcall = protected_call, print = log, require = import, select = select, tonumber = tonumber, tostring = to_text,
    type = type, unpack = checked_unpack, xpcall = protected_call_with_handler,
    [host.JOINT] = joint, [host.ORDERED] = ordered,
  }
)

-- A global comes from `base` only once, so that the script can set it to nil.
local inherit = {
  __index = function(globals, name)
    if not assigned[name] then
      globals[name] = base[name] or (name ~= "kube" and library_copy(name)) or nil
    end
    return rawget(globals, name)
  end,
  __newindex = function(globals, name, value)
    assigned[name] = true
    rawset(globals, name, value)
  end,
}

getmetatable("").__index = function(_, name)
  return (library_copies.string or libraries.string)[name]
end

-- Returns whether all went well, whether the function is defined, and its results. With no object, it isn't called.
local function run(script, name, filler, object, extra)
  fill = filler
  library_copies = {}
  assigned = {}
  object_ids = { count = 0 }
  key_orders = setmetatable({}, weak)
  local environment = setmetatable({}, inherit)
  environment._G = environment
  return xpcall(function()
    setfenv(script, environment)()
    local entry = environment[name]
    if type(entry) ~= "function" or not object then
      return type(entry) == "function"
    end
    local first, second = entry(object, extra)
    return true, first, second
  end, host.report)
end

return run, lazy_metatable
