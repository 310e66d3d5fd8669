-- Dissects the frames that open a link, and notes what they settle. It adds the type `fault`, for why one closes.

local extensions = require("extensions")
local fields = require("fields")
local marks = require("marks")
local Reader = require("reader")
local struct = require("layouts").struct
local summary = require("summary")

local types, enum, fail = fields.types, fields.enum, marks.fail

types.fault = enum([[Other, NotRebeca, Incompatible, Malformed, FrameTooLarge, Unsupported, Silent, SameId, Doubled,
    Replaced, NoRoom, Stopping, Anonymous, UnknownToken, UnknownName, NoBroker, TooManyLinks, TooManyRequests,
    Forbidden, Revoked, 0x18=OneSidedKey, WrongKey, Forged]])

local FEATURES = { "Advertisements", "Leases", "Tree", "Scopes", "Custody", "Sessions", "Urgent", "Management" }

function types.features(name)
    local dissect = fields.scalar(Reader.u32, "uint32", base.HEX)(name)
    return function(reader, tree)
        local bits, item = dissect(reader, tree)
        for _, feature in ipairs(fields.flagged(bits, FEATURES)) do item:append_text(" " .. feature) end
    end
end

types.role = enum("Leaf, Transit")
local versions = struct("hello", "oldest:byte newest:byte")
local greeting = struct("hello", [[offered:features required:features id:id incarnation:u32 spare_incarnation:u32
    role:role wants_demand:bool timeout:u32 clock:u64 max_frame:u32 max_record:u32 window:u32
    filters:u32 filter_bytes:u32 unit:byte operators:flags name:text]])

local function hello(reader, tree, side, memo)
    if reader:part(4):string() ~= "RBCA" then fail("The magic is not RBCA") end
    marks.is_guessing = false
    if versions(reader, tree).oldest > 1 then fail("It speaks only later versions", "unknown") end
    local it = greeting(reader, tree)
    local is_first = not memo.is_seen
    memo.is_seen = true
    if is_first then side.is_whole, side.max_frame, side.max_record = true, it.max_frame, it.max_record end
    summary.replace_last("Hello from " .. it.name)
    local aliases = extensions.dissect(reader, tree).Aliases
    if is_first then side.alias_room = aliases and aliases.room end
end

local key_name, noise = types.rest_text("keyed.name"), types.rest("keyed.noise")

local function keyed(reader, tree, side, memo)
    if not memo.step then memo.step, side.keyed = side.keyed + 1, side.keyed + 1 end
    local dissect = memo.step == 1 and key_name or noise
    dissect(reader, tree)
end

-- What people copy from the tree goes into bug reports, so it has only the length.
local token = types.rest_length("token.length")

-- A Token or a Prefix may come before the Hello.
local function is_greeting(bytes)
    local at = 0
    for _ = 1, 3 do
        local length, start = Reader.peek_length(bytes, at)
        if not length or length > 128 then return false end
        if bytes:sub(start + 1, start + 5) == "\0RBCA" then return true end
        at = start + length
    end
    return false
end

return { hello = hello, keyed = keyed, token = token, is_greeting = is_greeting }
