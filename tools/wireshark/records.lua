-- Dissects the records that Data frames carry.

local aliases = require("aliases")
local fields = require("fields")
local layouts = require("layouts")
local links = require("links")
local marks = require("marks")
local notifications = require("notifications")
local reassembly = require("reassembly")
local summary = require("summary")

local struct = layouts.struct

local parcel_start = struct("parcel", [[to:id from:id hops:u32 session:id for_subscriber:bool
    round:u64 previous:u64 position:u64 count:u64]])
local item_start = struct("parcel", "tenure:id intake:le16 unsure:bool")

local function parcel(reader, tree)
    parcel_start(reader, tree)
    if reader:left() > 0 then item_start(reader, tree) end
    if reader:left() > 0 then
        if reader:byte() ~= 0 then marks.fail("The item is no notification") end
        notifications.dissect(reader, tree)
    end
end

local record_specs = {
    [0x00] = { "Notification", notifications.dissect },
    [0x01] = { "Status", "text:rest_text" },
    [0x02] = { "Lesson", aliases.lesson },
    [0x03] = { "Parcel", parcel },
    [0x04] = { "Offer", "tenure:u64 stream:short_id predecessor:short_id" },
}
for shape = 0, aliases.MAX_SHAPES - 1 do record_specs[aliases.SHORT + shape] = { "Short", aliases.short } end

local record_content, record_field = layouts.envelope("record", record_specs), fields.field("record", "none")
local data_bytes = fields.types.rest_length("data.bytes")

-- The content of a Data frame. The records that end in it take its place in the Info column.
local function data(reader, tree, side, memo)
    local function record(content, piece)
        local item = tree:add(record_field, content:range())
        return marks.guarded(item, record_content, content, item, side, piece)
    end
    local bytes, position = data_bytes(reader, tree), summary.last_position()
    local count = reassembly.follow(bytes, tree, side, memo.stream or "records", memo, links.max_record(side), record)
    if count > 0 then summary.remove(position) end
end

return { data = data }
