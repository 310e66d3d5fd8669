-- Learns shapes from lessons as the receiver does, and fills in from them what a short notification leaves out.

local attributes = require("attributes")
local fail = require("marks").fail
local fields = require("fields")
local notifications = require("notifications")
local unzigzag = require("reader").unzigzag

-- The kind of a short notification is this plus the number of its shape.
local SHORT, MAX_SHAPES = 0x40, 64

local function lesson(reader, tree, side, memo)
    local shape = notifications.dissect(reader, tree)
    if memo.is_learned or not (side.alias_room and side.other.alias_room) then return end
    local size = shape.length + (shape.length < 0x80 and 1 or shape.length < 0x4000 and 2 or 3)
    local shapes = side.shapes
    if shapes.bytes + size > math.min(side.alias_room, side.other.alias_room) or #shapes == MAX_SHAPES then
        shapes = { bytes = 0 }
    end
    shapes[#shapes + 1], shapes.bytes, memo.is_learned = shape, shapes.bytes + size, true
    side.shapes, side.noted = shapes, { sequence = shape.sequence, time = shape.time, interval = Int64(0) }
end

local shape_field, payload = fields.field("notification.shape", "uint8"), fields.types.rest("notification.payload")

local function short(reader, tree, side, memo, kind)
    local start, step, coded_time = reader.at, reader:i64(), reader:u64()
    local range, last = reader:since(start), side.noted
    if not memo.noted and last and not memo.is_seen then
        local interval = last.interval + unzigzag(coded_time:rshift(1)) * (coded_time:lower() % 2 == 1 and 1000 or 1)
        side.noted = { sequence = last.sequence + UInt64(step), time = last.time + interval, interval = interval }
        memo.noted, memo.shape = side.noted, side.shapes[kind - SHORT + 1]
    end
    memo.is_seen = true
    tree:add(shape_field, reader.tvb(start - 1, 1), kind - SHORT)
    local shape = memo.shape or fail("No such shape was learned")
    local function add(name, value) tree:add(fields.by_name["notification." .. name], range, value):set_generated() end
    add("hops", shape.hops)
    notifications.add_time(tree, range, shape.is_monotonic, memo.noted.time):set_generated()
    for _, name in ipairs { "origin", "incarnation", "lane" } do add(name, shape[name]) end
    add("sequence", memo.noted.sequence)
    local words = {}
    for position, it in ipairs(shape) do
        local at = reader.at
        words[position] = attributes.dissect_content(reader, tree, at, it.name, it.tag == 0 and reader:byte() or it.tag)
    end
    notifications.summarize_attributes(tree, words)
    payload(reader, tree)
end

return { SHORT = SHORT, MAX_SHAPES = MAX_SHAPES, lesson = lesson, short = short }
