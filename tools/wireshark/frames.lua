-- Dissects a frame by its kind. The larger families of messages have modules of their own.

local extensions = require("extensions")
local fields = require("fields")
local handshake = require("handshake")
local layouts = require("layouts")
local links = require("links")
local marks = require("marks")
local records = require("records")
local summary = require("summary")
require("filters")
require("management")
require("scopes")
require("sessions")
require("tree")

local field, types, enum, fail = fields.field, fields.types, fields.enum, marks.fail

types.lease = layouts.messages("lease", {
    [0] = { "Digest", "count:u32 sum:u32 wide:bool" }, { "Resend" }, { "Begin" }, { "End" },
})
types.custody_phase = enum("Closed, Offered, Open")
types.hindrance = enum([[None, NoKeeper, NoStore, Starting, Handover, Full, StoreFailed, TooManySessions, TooLarge,
    Inactive, Unreachable, Unreadable]])
types.denial = enum("Other, Publish, TooLarge, Extension, Receive, Status, Scope, Session")

local function with_filter(name, spec)
    local dissect = layouts.struct(name, spec)
    return function(reader, tree)
        local text = dissect(reader, tree).filter or fail("The filter is empty")
        summary.detail(tree, "(" .. text .. ")")
    end
end

local frame_content

-- A frame inside another, whose records, if it has any, are those of `stream`.
local function nested(stream)
    return function(reader, tree, side, memo)
        local kind = reader.data:byte(reader.at + 1)
        if kind == 0x11 or kind == 0x17 then fail("Such frames do not nest") end
        memo.stream = stream
        local position = summary.last_position()
        frame_content(reader, tree, side, memo)
        summary.join_with_next(position)
    end
end

frame_content = layouts.envelope("frame", {
    [0x00] = { "Hello", handshake.hello },
    [0x01] = { "Bye", "fault:fault" },
    [0x02] = { "Data", records.data },
    [0x03] = { "Heartbeat", "clock:u64" },
    [0x04] = { "Credit", "bytes:u32" },
    [0x05] = { "AskCredit" },
    [0x06] = { "Subscribe", with_filter("subscribe", "id:u32 filter:[filter]") },
    [0x07] = { "Unsubscribe", "id:u32" },
    [0x08] = { "Widen", "wide:bool" },
    [0x09] = { "Sync", "token:u64" },
    [0x0a] = { "Synced", "token:u64" },
    [0x0b] = { "Lagging", "name:[text*]" },
    [0x0c] = { "Missed", "id:u32? count:u32" },
    [0x0d] = { "AskStatus" },
    [0x0e] = { "Sleep", "millis:u32" },
    [0x0f] = { "Rest" },
    [0x10] = { "Merged", with_filter("merged", "replaces:u32? id:u32 filter:[filter]") },
    [0x11] = { "Advertising", nested() },
    [0x12] = { "Lease", "it:lease" },
    [0x13] = { "Tree", "it:tree" },
    [0x14] = { "Scope", "it:scope" },
    [0x15] = { "Kept", "serial:u32 phase:custody_phase keeper:short_id safe:u64 hindrance:hindrance" },
    [0x16] = { "Session", "it:session" },
    [0x17] = { "Urgent", nested("urgent") },
    [0x18] = { "Management", "it:management" },
    [0x7f] = { "Keyed", handshake.keyed },
    [0x80] = { "Token", handshake.token },
    [0x81] = { "Prefix", "prefix:le32" },
    [0x82] = { "Denied", "sort:denial count:u32" },
})

local frame_field, sealed_field = field("frame", "none"), field("sealed", "bytes")
local SEAL_BYTES = 16

-- False if it has failed.
local function dissect(reader, tree, side, memo)
    if memo.is_sealed == nil then memo.is_sealed = side.keyed >= 2 and reader:left() >= SEAL_BYTES end
    if memo.is_sealed then
        summary.add("Sealed")
        return tree:add(sealed_field, reader:range())
    end
    local item = tree:add(frame_field, reader:range())
    links.guess_unless_whole(side, memo)
    return marks.guarded(item, function()
        frame_content(reader, item, side, memo)
        extensions.dissect(reader, item)
    end)
end

return { dissect = dissect }
