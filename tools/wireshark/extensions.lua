-- Dissects the extensions of frames, notifications and terms. It adds the type `extension`.

local fields = require("fields")
local layouts = require("layouts")
local marks = require("marks")
require("attributes")

local field, types, struct = fields.field, fields.types, layouts.struct

local OFFERED = { "time_to_live:u64", "latency_budget:u64", "deadline:u64", "lease:u64", "strength:u32" }
for position, spec in ipairs(OFFERED) do OFFERED[position] = struct("qos", spec) end
local IS_REPLY = 0x20
local offer_flags, reply_field = types.flags("qos.flags"), field("qos.reply", "bool")

local function quality_of_service(reader, tree)
    local range, flags = reader:range(), offer_flags(reader, tree)
    for _, dissect in ipairs(fields.flagged(flags, OFFERED)) do dissect(reader, tree) end
    if bit.band(flags, IS_REPLY) ~= 0 then tree:add(reply_field, range, true) end
end

types.phase = fields.enum("At once, Preparing, Committed, Aborted, Roll, Yes, No")
local stamp_start, voter = struct("stamp", "phase:phase votes:id transaction:id index:u32"), types.id("stamp.voter")

local function stamp(reader, tree)
    local phase = stamp_start(reader, tree).phase
    if phase == 5 or phase == 6 then voter(reader, tree) end
end

local scope_count, scope_id = types.byte("scopes.count"), types.id("scopes.id")
local scopes_end = struct("scopes", "not_for:[id*] attached:attribute*")

local function scopes(reader, tree)
    local count = scope_count(reader, tree)
    for _ = 1, count == 0xff and 0 or count do scope_id(reader, tree) end
    if reader:left() > 0 then scopes_end(reader, tree) end
end

local names, dissectors = layouts.cases("", {
    [0x20] = { "Scopes", scopes },
    [0x21] = { "SignOfLife" },
    [0x22] = { "Echo", stamp },
    [0x81] = { "Aliases", "room:u32" },
    [0x82] = { "Offer", quality_of_service },
    [0x83] = { "Stamp", stamp },
})
local extension_field = field("extension", "uint8", base.HEX, names)

-- Gives its name and its values, if it is known.
local function extension(reader, tree)
    local start, tag, content = reader.at, reader:byte(), reader:prefixed()
    local item = tree:add(extension_field, reader:since(start), tag)
    if names[tag] then return names[tag], dissectors[tag](content, item) end
    marks.add_unknown(item, "extension", tag)
end

function types.extension() return extension end

-- Takes the rest as extensions, and gives their values by their names.
local function dissect(reader, tree)
    local found = {}
    while reader:left() > 0 do
        local name, values = extension(reader, tree)
        if name then found[name] = values end
    end
    return found
end

return { dissect = dissect }
