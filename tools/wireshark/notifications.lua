-- Dissects a notification that is written in full.

local attributes = require("attributes")
local fields = require("fields")
local Reader = require("reader")
local struct = require("layouts").struct
local summary = require("summary")
require("extensions")

local field, types = fields.field, fields.types

local time_field = field("notification.time", "absolute_time", base.UTC)
local monotonic_field = field("notification.monotonic_time", "int64")

local function add_time(tree, range, is_monotonic, micros)
    if is_monotonic then return tree:add(monotonic_field, range, micros) end
    local seconds, fraction = (micros / 1000000):tonumber(), (micros % 1000000):tonumber()
    -- Int64 divides toward zero, and Wireshark cannot show a negative fraction.
    if fraction < 0 then seconds, fraction = seconds - 1, fraction + 1000000 end
    return tree:add(time_field, range, NSTime(seconds, fraction * 1000))
end

local hops = types.byte("notification.hops")
local identity = struct("notification", "hop:[extension*] origin:id incarnation:u32 lane:byte sequence:u64")
local notification_end = struct("notification", "payload:[rest] extensions:extension*")

local function summarize_attributes(tree, words)
    local shown = #words > 4 and table.concat(words, ", ", 1, 4) .. ", ..." or table.concat(words, ", ")
    summary.detail(tree, "(" .. shown .. ")")
end

-- Gives its shape, for aliases.
local function dissect(reader, tree)
    local hop_count = hops(reader, tree)
    local start, is_monotonic, time = reader.at, reader:bool(), reader:i64()
    add_time(tree, reader:since(start), is_monotonic, time)
    local shape = identity(reader, tree)
    shape.hops, shape.is_monotonic, shape.time, shape.length = hop_count, is_monotonic, time, 15
    local list, words = reader:prefixed(), {}
    while list:left() > 0 do
        local at = list.at
        local spelled, name, tag = attributes.dissect(list, tree)
        local name_bytes, name_start = Reader.peek_length(list.data, at)
        local has_content = bit.band(tag, 0x60) ~= 0
        words[#words + 1], shape[#shape + 1] = spelled, { name = name, tag = has_content and tag or 0 }
        shape.length = shape.length + name_start - at + name_bytes + 1
    end
    summarize_attributes(tree, words)
    notification_end(reader, tree)
    return shape
end

return { dissect = dissect, add_time = add_time, summarize_attributes = summarize_attributes }
