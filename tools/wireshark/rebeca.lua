-- Wireshark's dissector for Rebeca's wire format, version 1. It needs Wireshark 4.0 or later.
--
--     wireshark -X lua_script:rebeca.lua        or copy it into the folder of personal Lua plugins
--
-- It goes from the smallest parts to the largest: fields, filters, records, frames, and what carries
-- them. Most of the format stands in tables that read like those of docs/wire-format.md.

local PORT = 7322
-- What a broker takes by default, for a link whose greetings are not in the capture.
local USUAL_MAX_FRAME, USUAL_MAX_RECORD = 0x10000, 0x101030
local PARCEL_OVERHEAD = 128
local MAX_NESTING = 64

local rebeca = Proto("rebeca", "Rebeca")
local serial = Proto("rebeca_serial", "Rebeca on a serial line")

local experts = {}
for _, it in ipairs {
    { "malformed", "Malformed", expert.group.MALFORMED, expert.severity.ERROR },
    { "unknown", "Unknown, and not ignorable", expert.group.UNDECODED, expert.severity.WARN },
    { "ignorable", "Unknown, and ignorable", expert.group.UNDECODED, expert.severity.NOTE },
    { "uncaptured", "It rests on something that is not in the capture", expert.group.SEQUENCE, expert.severity.WARN },
    { "damaged", "The CRC fails: damaged, or of another session", expert.group.CHECKSUM, expert.severity.WARN },
    { "skipped", "A repeat, or ahead of a packet that is missing", expert.group.SEQUENCE, expert.severity.NOTE },
} do
    experts[it[1]] = ProtoExpert.new("rebeca." .. it[1], it[2], it[3], it[4])
end

-- The bytes at hand follow some that the capture lacks, so what looks wrong may only be read from the wrong place.
local is_guessing = false

local function mark(tree, sort, words)
    if is_guessing and (sort == "malformed" or sort == "unknown" or sort == "ignorable") then
        sort, words = "uncaptured", words .. ", or it is misread because earlier bytes are not in the capture"
    end
    if words then tree:add_proto_expert_info(experts[sort], words) else tree:add_proto_expert_info(experts[sort]) end
end

local function has(flags, flag) return bit.band(flags, flag) ~= 0 end

local function mark_unknown(tree, what, number)
    local is_ignorable = has(number, 0x80)
    local words = ("Unknown %s %02x, which is %signorable"):format(what, number, is_ignorable and "" or "not ")
    mark(tree, is_ignorable and "ignorable" or "unknown", words)
end

-- Ends the frame or the record at hand.
local function fail(words, sort) error({ words = words, sort = sort or "malformed" }) end

-- Runs `dissect`, and marks `tree` with why it has failed, if it has. True if it has not.
local function guarded(tree, dissect, ...)
    local is_sound, failure = pcall(dissect, ...)
    if not is_sound then
        if type(failure) ~= "table" then error(failure, 0) end
        mark(tree, failure.sort, failure.words)
    end
    return is_sound
end

-- --- Text

local function hex(bytes) return (bytes:gsub(".", function(it) return ("%02x"):format(it:byte()) end)) end

-- UTF-8, but for the controls and the marks that reorder or break a line.
local PRINTABLE = {
    "^\194[\160-\191]$", "^[\195-\223].$", "^\224[\160-\191].$", "^\226\128[\128-\167\175-\191]$",
    "^\226\129[\128-\165\170-\191]$", "^\226[\130-\191].$", "^[\225\227-\236\238\239]..$", "^\237[\128-\159].$",
    "^\240[\144-\191]..$", "^[\241-\243]...$", "^\244[\128-\143]..$",
}

-- Spells out whatever could break a line or steer a terminal.
local function printable(text)
    return (text:gsub("[\0-\31\127-\255][\128-\191]*", function(character)
        for _, pattern in ipairs(PRINTABLE) do
            if character:find(pattern) then return character end
        end
        return (hex(character):gsub("..", "\\x%0"))
    end))
end

local function quoted(text, quote) return quote .. text:gsub(quote, quote .. quote) .. quote end

-- The shortest digits that read back, always with a point or an exponent.
local function double_text(number)
    if number ~= number then return "NaN" end
    if math.abs(number) == math.huge then return number > 0 and "Infinity" or "-Infinity" end
    local text
    for digits = 15, 17 do
        text = ("%." .. digits .. "g"):format(number)
        if tonumber(text) == number then break end
    end
    text = text:gsub(",", ".")
    return text:find("[.e]") and text or text .. ".0"
end

-- --- Reading

-- The bytes of `tvb` from `at` up to `stop`, which count from 0. `data` is all of `tvb`.
local Reader = {}
Reader.__index = Reader

local function reader_of(tvb)
    return setmetatable({ tvb = tvb, data = tvb:raw(), at = 0, stop = tvb:len() }, Reader)
end

-- For bytes that were put together from several places.
local function reader_of_bytes(bytes, title) return reader_of(ByteArray.new(bytes, true):tvb(title)) end

function Reader:left() return self.stop - self.at end

function Reader:span(at, stop)
    return setmetatable({ tvb = self.tvb, data = self.data, at = at, stop = stop }, Reader)
end

function Reader:range() return self.tvb(self.at, self:left()) end

function Reader:since(start) return self.tvb(start, self.at - start) end

function Reader:string() return self.data:sub(self.at + 1, self.stop) end

function Reader:part(length)
    if length > self:left() then fail("It ends in the middle of a field") end
    self.at = self.at + length
    return self:span(self.at - length, self.at)
end

function Reader:rest() return self:part(self:left()) end

function Reader:byte() return self.data:byte(self:part(1).stop) end

function Reader:bool()
    local byte = self:byte()
    if byte > 1 then fail("A bool is neither 00 nor 01") end
    return byte == 1
end

function Reader:u64()
    local value = UInt64(0)
    for shift = 0, 63, 7 do
        local byte = self:byte()
        if shift == 63 and byte > 1 then break end
        value = value:bor(UInt64(byte % 0x80):lshift(shift))
        if byte < 0x80 then return value end
    end
    fail("A varint is past 64 bits")
end

function Reader:u32()
    local value = self:u64()
    if value:higher() ~= 0 then fail("A varint is past 32 bits") end
    return value:lower()
end

local function unzigzag(value)
    local half = value:rshift(1)
    return Int64(value:lower() % 2 == 1 and half:bnot() or half)
end

function Reader:i64() return unzigzag(self:u64()) end

function Reader:id() return self:part(8):range():le_uint64() end

function Reader:prefixed() return self:part(self:u32()) end

function Reader:text() return printable(self:prefixed():string()) end

-- The length that stands at `at` in a string, and where its content starts. Nothing if it is cut short.
local function peek_length(data, at)
    local length = 0
    for position = 0, 4 do
        local byte = data:byte(at + position + 1)
        if not byte then return end
        length = length + byte % 0x80 * math.floor(0x80 ^ position)
        if byte < 0x80 then return length, at + position + 1 end
    end
    return math.huge, at + 5
end

-- --- Fields

local fields = {}

-- The field `rebeca.NAME`, which is made when it is first asked for.
local function field(name, sort, ...)
    if not fields[name] then
        local label = name:match("[^.]*$"):gsub("_", " "):gsub("^.", string.upper)
        fields[name] = ProtoField[sort]("rebeca." .. name, label, ...)
    end
    return fields[name]
end

-- A type takes a field's name, and gives the function `(reader, tree)` that dissects it and gives its value.
local types = {}

local function scalar(read, sort, display, names)
    return function(name)
        local it = field(name, sort, display, names)
        return function(reader, tree)
            local start, value = reader.at, read(reader)
            return value, tree:add(it, reader:since(start), value)
        end
    end
end

local function little_endian(length) return function(reader) return reader:part(length):range():le_uint() end end

types.byte = scalar(Reader.byte, "uint8")
types.flags = scalar(Reader.byte, "uint8", base.HEX)
types.bool = scalar(Reader.bool, "bool")
types.u32 = scalar(Reader.u32, "uint32")
types.u64 = scalar(Reader.u64, "uint64")
types.i64 = scalar(Reader.i64, "int64")
types.id = scalar(Reader.id, "uint64", base.HEX)
-- An id that travels as a varint.
types.short_id = scalar(Reader.u64, "uint64", base.HEX)
types.le16 = scalar(little_endian(2), "uint16")
types.le32 = scalar(little_endian(4), "uint32", base.HEX)
types.text = scalar(Reader.text, "string")
types.rest_text = scalar(function(reader) return printable(reader:rest():string()) end, "string")

function types.rest(name)
    local it = field(name, "bytes")
    return function(reader, tree)
        if reader:left() > 0 then tree:add(it, reader:rest():range()) end
    end
end

-- Names between commas count from 0. `N=NAME` goes on from N.
local function numbered(list)
    local names, number = {}, 0
    for name in list:gmatch("%s*([^,]+)") do
        number = tonumber(name:match("^(%w+)=") or number)
        names[number], number = name:gsub("^%w+=", ""), number + 1
    end
    return names
end

local function enum(list) return scalar(Reader.byte, "uint8", base.DEC, numbered(list)) end

-- `spec` is fields as `name:type`. `type?` is an option, `type?7` seven of them, `type*` any number up to
-- the end, and `[type]` stands behind its length, which may be 0. It gives the values by their names.
local function struct(prefix, spec)
    local members = {}
    for name, sort in spec:gmatch("([%w_]+):(%S+)") do
        local is_prefixed, plain, suffix = sort:match("^(%[?)([%w_]+)([?*]?%d*)")
        local dissect = types[plain](prefix .. "." .. name)
        members[#members + 1] = { name = name, dissect = dissect, is_prefixed = is_prefixed ~= "", suffix = suffix }
    end
    return function(outer, tree, side)
        local values = {}
        for _, it in ipairs(members) do
            local reader = it.is_prefixed and outer:prefixed() or outer
            if it.suffix == "*" then
                while reader:left() > 0 do it.dissect(reader, tree, side) end
            elseif it.suffix ~= "" then
                for _ = 1, tonumber(it.suffix:sub(2)) or 1 do
                    if reader:bool() then it.dissect(reader, tree, side) end
                end
            elseif not it.is_prefixed or reader:left() > 0 then
                values[it.name] = it.dissect(reader, tree, side)
            end
        end
        return values
    end
end

-- A struct with a subtree. Its members have the same fields wherever it stands.
local function group(prefix, spec)
    local dissect = struct(prefix, spec)
    return function(name)
        local it = field(name, "none")
        return function(reader, tree, side)
            local start, subtree = reader.at, tree:add(it, reader:range())
            local values = dissect(reader, subtree, side)
            subtree:set_len(reader.at - start)
            return values
        end
    end
end

-- What the Info column says of the packet at hand.
local summary = {}

local function summarize(words) summary[#summary + 1] = words end

local message_field = field("message", "string")

-- A byte, and what it selects. Each case is a name and a spec, or a function that dissects it.
local function cases(prefix, specs)
    local names, dissectors = {}, {}
    for number, case in pairs(specs) do
        local name, spec = case[1], case[2] or ""
        local own = name:gsub("(%l)(%u)", "%1_%2"):lower()
        names[number] = name
        dissectors[number] = type(spec) == "string" and struct(prefix .. own, spec) or spec
    end
    return names, dissectors
end

local function union(family, specs, is_message)
    local names, dissectors = cases(family .. ".", specs)
    local kind = scalar(Reader.byte, "uint8", base.DEC, names)(family .. ".kind")
    return function()
        return function(reader, tree, side)
            local number = kind(reader, tree)
            if not names[number] then fail(("Unknown %s %02x"):format(family, number), "unknown") end
            if is_message then
                tree:append_text(" " .. names[number])
                summary[#summary] = summary[#summary] .. " " .. names[number]
            end
            return dissectors[number](reader, tree, side)
        end
    end
end

local function messages(family, specs) return union(family, specs, true) end

-- --- Values and attributes

local value_fields = {}
for name, sort in pairs { boolean = "bool", integer = "int64", double = "double", text = "string", bytes = "bytes" } do
    value_fields[name] = field("attribute." .. name, sort)
end

-- The content of a value with this tag: its type, its value, and how a filter would spell it.
local function read_value(reader, tag)
    local shape = bit.band(tag, 0x60)
    if tag <= 1 then return "boolean", tag == 1, tag == 1 and "TRUE" or "FALSE" end
    if shape == 0x20 then
        local integer = reader:i64()
        if tag == 0x20 then return "integer", integer, tostring(integer) end
    elseif shape == 0x40 then
        local double = reader:part(8):range():le_float()
        if tag == 0x40 then return "double", double, double_text(double) end
    elseif shape == 0x60 then
        local content = reader:prefixed()
        if tag == 0x61 then return "bytes", content, "X'" .. hex(content:string()) .. "'" end
        local text = printable(content:string())
        if tag == 0x60 then return "text", text, quoted(text, "'") end
    end
    return nil, nil, "?"
end

local attribute_field, attribute_name = field("attribute", "string"), field("attribute.name", "string")

-- It starts at `start`, and the reader is at its content. Gives it in words.
local function attribute(reader, tree, start, name, tag)
    local content = reader.at
    local sort, value, spelled = read_value(reader, tag)
    local range, words = reader:since(start), name .. " = " .. spelled
    local item = tree:add(attribute_field, range, words)
    item:add(attribute_name, range, name)
    if not sort then
        mark_unknown(item, "value tag", tag)
    elseif sort ~= "bytes" then
        item:add(value_fields[sort], sort == "boolean" and range or reader:since(content), value)
    elseif value:left() > 0 then
        item:add(value_fields.bytes, value:range())
    end
    return words
end

function types.attribute()
    return function(reader, tree)
        local start, name = reader.at, reader:text()
        local tag = reader:byte()
        return attribute(reader, tree, start, name, tag), name, tag
    end
end

-- --- Filters

local KEYWORDS = " AND BETWEEN ESCAPE FALSE IN IS LIKE NOT NULL OR TRUE "
local COMPARISONS = { [0] = "=", "<", "<=", ">", ">=" }
local OPERATORS = { [3] = { "+", 1 }, [4] = { "-", 1 }, [5] = { "*", 2 }, [6] = { "/", 2 } }
local FACTOR = 3

local function name_text(reader)
    local name = reader:text()
    local is_plain = name:find("^[%a_$][%w_$.]*$") and not (name .. "."):find("%.[%d.]")
    return is_plain and not KEYWORDS:find(" " .. name:upper() .. " ", 1, true) and name or quoted(name, '"')
end

local function literal_text(reader)
    local sort, _, spelled = read_value(reader, reader:byte())
    return sort and spelled or fail("Unknown literal", "unknown")
end

local function read_comparison(reader) return COMPARISONS[reader:byte()] or fail("Unknown comparison", "unknown") end

local function compared(left, comparison, right, is_negated)
    if is_negated and comparison == "=" then return left .. " <> " .. right end
    return ("%s%s %s %s"):format(is_negated and "NOT " or "", left, comparison, right)
end

-- The operands that postfix terms leave.
local function operands(reader)
    local texts, bindings = {}, {}
    local function pop(least)
        local text, binding = table.remove(texts), table.remove(bindings)
        if not text then fail("An operator lacks an operand") end
        return binding < least and "(" .. text .. ")" or text
    end
    while reader:left() > 0 do
        local term, binding = reader:byte(), FACTOR
        local text
        if term == 0 then
            text = name_text(reader)
        elseif term == 1 then
            text = literal_text(reader)
        elseif term == 2 then
            text = "-" .. pop(FACTOR)
        else
            local operator = OPERATORS[term] or fail("Unknown term", "unknown")
            local right = pop(operator[2] + 1)
            text, binding = ("%s %s %s"):format(pop(operator[2]), operator[1], right), operator[2]
        end
        texts[#texts + 1], bindings[#bindings + 1] = text, binding
    end
    return texts
end

local function like_text(pattern)
    local has_escapes = pattern:find("[%%_]")
    if has_escapes then pattern = pattern:gsub("[%%_!]", "!%0") end
    local text = printable((pattern:gsub("\255", "%%"):gsub("\254", "_")))
    return quoted(text, "'") .. (has_escapes and " ESCAPE '!'" or "")
end

local separation = struct("filter.separation", "digest:id microseconds:u64 key:text")
local phases = struct("filter.phases", "wanted:flags deciding:flags")

-- By opcode: the functions `(content, "NOT " or "", tree)` that give a node's text.
local predicates = {
    [0x03] = function(it, no) return compared(name_text(it), read_comparison(it), literal_text(it), no ~= "") end,
    [0x04] = function(it, no)
        local name, members = name_text(it), {}
        repeat members[#members + 1] = literal_text(it) until it:left() == 0
        return ("%s %sIN (%s)"):format(name, no, table.concat(members, ", "))
    end,
    [0x05] = function(it, no) return ("%s %sLIKE %s"):format(name_text(it), no, like_text(it:string())) end,
    [0x06] = function(it, no)
        return ("%s %sMATCHES %s"):format(name_text(it), no, quoted(printable(it:string()), "'"))
    end,
    [0x07] = function(it, no) return name_text(it) .. (no == "" and " IS NOT NULL" or " IS NULL") end,
    [0x08] = function(it, no)
        local comparison, sides = read_comparison(it), operands(it)
        if #sides ~= 2 then fail("Arithmetic does not leave two sides") end
        return compared(sides[1], comparison, sides[2], no ~= "")
    end,
    [0x90] = function(it, no)
        local comparison, name, terms = read_comparison(it), name_text(it), operands(it)
        local result = table.remove(terms) or fail("A call lacks its result")
        local call = ("%s(%s)"):format(name, table.concat(terms, ", "))
        if comparison == "=" and result == "TRUE" then return no .. call end
        return compared(call, comparison, result, no ~= "")
    end,
    [0x91] = function(it, _, tree) return separation(it, tree) and "TRUE" end,
    [0x92] = function(it, _, tree) return phases(it, tree) and "TRUE" end,
}

local AND, OR, NEGATED = 0x01, 0x02, 0x40

local function node_text(reader, tree, depth, parent)
    local opcode, content = reader:byte(), reader:prefixed()
    if opcode == AND or opcode == OR then
        if depth > MAX_NESTING then fail("The filter is nested too deeply") end
        local children = {}
        while content:left() > 0 do children[#children + 1] = node_text(content, tree, depth + 1, opcode) end
        if #children == 0 then return opcode == AND and "TRUE" or "FALSE" end
        local text = table.concat(children, opcode == AND and " AND " or " OR ")
        return opcode == OR and parent == AND and "(" .. text .. ")" or text
    end
    local plain = has(opcode, NEGATED) and opcode - NEGATED or opcode
    if predicates[plain] then return predicates[plain](content, plain == opcode and "" or "NOT ", tree) end
    mark_unknown(tree, "filter opcode", opcode)
    return has(opcode, 0x80) and "TRUE" or "?"
end

local filter_field = field("filter", "string")

-- Every filter is also in `rebeca.filter`.
function types.filter(name)
    local it = field(name, "string")
    return function(reader, tree)
        local range, text = reader:range(), node_text(reader, tree, 1)
        if reader:left() > 0 then fail("Bytes follow the filter") end
        tree:add(it, range, text)
        tree:add(filter_field, range, text):set_hidden()
        return text
    end
end

-- --- Extensions

local OFFERED = { "time_to_live:u64", "latency_budget:u64", "deadline:u64", "lease:u64", "strength:u32" }
for position, spec in ipairs(OFFERED) do OFFERED[position] = struct("qos", spec) end
local offer_flags, reply_field = types.flags("qos.flags"), field("qos.reply", "bool")

local function quality_of_service(reader, tree)
    local range, flags = reader:range(), offer_flags(reader, tree)
    for position, dissect in ipairs(OFFERED) do
        if has(flags, bit.lshift(1, position - 1)) then dissect(reader, tree) end
    end
    if has(flags, 0x20) then tree:add(reply_field, range, true) end
end

types.phase = enum("At once, Preparing, Committed, Aborted, Roll, Yes, No")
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

local alias_room = types.u32("aliases.room")

local extension_names, extension_dissectors = cases("", {
    [0x20] = { "Scopes", scopes },
    [0x21] = { "SignOfLife" },
    [0x22] = { "Echo", stamp },
    [0x81] = { "Aliases", function(reader, tree, side) side.alias_room = alias_room(reader, tree) end },
    [0x82] = { "Offer", quality_of_service },
    [0x83] = { "Stamp", stamp },
})
local extension_field = field("extension", "uint8", base.HEX, extension_names)

function types.extension()
    return function(reader, tree, side)
        local start, tag, content = reader.at, reader:byte(), reader:prefixed()
        local item = tree:add(extension_field, reader:since(start), tag)
        if extension_names[tag] then
            extension_dissectors[tag](content, item, side or {})
        else
            mark_unknown(item, "extension", tag)
        end
    end
end

local extensions = struct("", "extensions:extension*")

-- --- Records

local time_field = field("notification.time", "absolute_time", base.UTC)
local monotonic_field = field("notification.monotonic_time", "int64")

local function add_time(tree, range, is_monotonic, micros)
    if is_monotonic then return tree:add(monotonic_field, range, micros) end
    return tree:add(time_field, range, NSTime((micros / 1000000):tonumber(), (micros % 1000000):tonumber() * 1000))
end

local hops = types.byte("notification.hops")
local identity = struct("notification", "hop:[extension*] origin:id incarnation:u32 lane:byte sequence:u64")
local notification_end = struct("notification", "payload:[rest] extensions:extension*")
local any_attribute, payload = types.attribute(), types.rest("notification.payload")

local function tell_attributes(tree, words)
    local shown = #words > 4 and table.concat(words, ", ", 1, 4) .. ", ..." or table.concat(words, ", ")
    tree:append_text(" (" .. shown .. ")")
    summary[#summary] = summary[#summary] .. " (" .. shown .. ")"
end

-- Gives its shape, for aliases.
local function notification(reader, tree)
    local hop_count = hops(reader, tree)
    local start, is_monotonic, time = reader.at, reader:bool(), reader:i64()
    add_time(tree, reader:since(start), is_monotonic, time)
    local shape = identity(reader, tree)
    shape.hops, shape.is_monotonic, shape.time, shape.length = hop_count, is_monotonic, time, 15
    local attributes, words = reader:prefixed(), {}
    while attributes:left() > 0 do
        local at = attributes.at
        local spelled, name, tag = any_attribute(attributes, tree)
        local name_bytes, name_start = peek_length(attributes.data, at)
        words[#words + 1], shape[#shape + 1] = spelled, { name = name, tag = has(tag, 0x60) and tag or 0 }
        shape.length = shape.length + name_start - at + name_bytes + 1
    end
    tell_attributes(tree, words)
    notification_end(reader, tree)
    return shape
end

-- Wireshark dissects a packet again whenever it is shown. Only the first time changes what a side knows,
-- and `memo` keeps what the later times need.
local function lesson(reader, tree, side, memo)
    local shape = notification(reader, tree)
    if memo.is_learned or not (side.alias_room and side.other.alias_room) then return end
    local size = shape.length + (shape.length < 0x80 and 1 or shape.length < 0x4000 and 2 or 3)
    local shapes = side.shapes
    if shapes.bytes + size > math.min(side.alias_room, side.other.alias_room) or #shapes == 64 then
        shapes = { bytes = 0 }
    end
    shapes[#shapes + 1], shapes.bytes, memo.is_learned = shape, shapes.bytes + size, true
    side.shapes, side.noted = shapes, { sequence = shape.sequence, time = shape.time, interval = Int64(0) }
end

local SHORT = 0x40
local shape_field = field("notification.shape", "uint8")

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
    tree:add(fields["notification.hops"], range, shape.hops):set_generated()
    add_time(tree, range, shape.is_monotonic, memo.noted.time):set_generated()
    for _, name in ipairs { "origin", "incarnation", "lane" } do
        tree:add(fields["notification." .. name], range, shape[name]):set_generated()
    end
    tree:add(fields["notification.sequence"], range, memo.noted.sequence):set_generated()
    local words = {}
    for position, it in ipairs(shape) do
        local at = reader.at
        words[position] = attribute(reader, tree, at, it.name, it.tag == 0 and reader:byte() or it.tag)
    end
    tell_attributes(tree, words)
    payload(reader, tree)
end

local parcel_start = struct("parcel", [[to:id from:id hops:u32 session:id for_subscriber:bool
    round:u64 previous:u64 position:u64 count:u64]])
local item_start = struct("parcel", "tenure:id intake:le16 unsure:bool")

local function parcel(reader, tree)
    parcel_start(reader, tree)
    if reader:left() > 0 then item_start(reader, tree) end
    if reader:left() > 0 then
        if reader:byte() ~= 0 then fail("The item is no notification") end
        notification(reader, tree)
    end
end

local record_specs = {
    [0x00] = { "Notification", notification },
    [0x01] = { "Status", "text:rest_text" },
    [0x02] = { "Lesson", lesson },
    [0x03] = { "Parcel", parcel },
    [0x04] = { "Offer", "tenure:u64 stream:short_id predecessor:short_id" },
}
for kind = SHORT, 0x7f do record_specs[kind] = { "Short", short } end

-- A frame or a record: a kind, and what that selects.
local function envelope(family, specs)
    local names, dissectors = cases("", specs)
    local kind_field = field(family .. ".kind", "uint8", base.HEX, names)
    return function(reader, tree, side, memo)
        local start, kind = reader.at, reader:byte()
        local name = names[kind] or "Unknown"
        tree:append_text(" " .. name)
        tree:add(kind_field, reader:since(start), kind)
        tree:add(message_field, reader:since(start), name):set_hidden()
        summarize(name)
        if names[kind] then return dissectors[kind](reader, tree, side, memo, kind) end
        if is_guessing then fail(("Unknown %s kind %02x"):format(family, kind)) end
        mark_unknown(tree, family .. " kind", kind)
        reader:rest()
    end
end

local record_content, record_field = envelope("record", record_specs), field("record", "none")

-- Takes the next bytes of a stream in which each piece stands behind its length. Gives the pieces that
-- end in them, each as the `start` and `stop` of its content, and the `bytes` if it began earlier.
local function cut(stream, bytes, max_length)
    stream[#stream + 1], stream.length = bytes, (stream.length or 0) + #bytes
    if stream.length < (stream.needed or 0) then return {} end
    local data, pieces, at = table.concat(stream), {}, 0
    local earlier = #data - #bytes
    for key in pairs(stream) do stream[key] = nil end
    while at < #data do
        local length, start = peek_length(data, at)
        if length and (length == 0 or length > max_length) then
            pieces.failure = ("A length of %.0f is out of range"):format(length)
            break
        elseif not length or start + length > #data then
            stream[1], stream.length, stream.needed = data:sub(at + 1), #data - at, length and start + length - at
            break
        elseif at < earlier then
            pieces[#pieces + 1] = { bytes = data:sub(start + 1, start + length) }
        else
            pieces[#pieces + 1] = { start = start - earlier, stop = start + length - earlier }
        end
        at = start + length
    end
    return pieces
end

-- Has `dissect(content, piece)` see the pieces that the rest of the reader completes in `side[name]`.
local function follow(reader, tree, side, name, memo, max_length, dissect)
    local bytes, is_first = reader:rest(), not memo.pieces
    memo.pieces = memo.pieces or cut(side[name], bytes:string(), max_length)
    for _, it in ipairs(memo.pieces) do
        local content = it.bytes and reader_of_bytes(it.bytes, "Reassembled " .. name)
            or bytes:span(bytes.at + it.start, bytes.at + it.stop)
        -- It may have begun in the middle of a piece, so it tries again with the next bytes.
        if not dissect(content, it) and is_first and not side.is_whole then side[name] = {} end
    end
    if memo.pieces.failure then mark(tree, "malformed", memo.pieces.failure) end
    return #memo.pieces
end

local data_field = field("data.bytes", "uint32")

local function data(reader, tree, side, memo)
    tree:add(data_field, reader:range(), reader:left())
    local max_record = (side.other.max_record or USUAL_MAX_RECORD) + PARCEL_OVERHEAD
    local position = #summary
    local count = follow(reader, tree, side, memo.stream or "records", memo, max_record, function(content, piece)
        local item = tree:add(record_field, content:range())
        return guarded(item, record_content, content, item, side, piece)
    end)
    if count > 0 then table.remove(summary, position) end
end

-- --- Frames

types.fault = enum([[Other, NotRebeca, Incompatible, Malformed, FrameTooLarge, Unsupported, Silent, SameId, Doubled,
    Replaced, NoRoom, Stopping, Anonymous, UnknownToken, UnknownName, NoBroker, TooManyLinks, TooManyRequests,
    Forbidden, Revoked, 0x18=OneSidedKey, WrongKey, Forged]])

local FEATURES = { "Advertisements", "Leases", "Tree", "Scopes", "Custody", "Sessions", "Urgent", "Management" }

function types.features(name)
    local dissect = scalar(Reader.u32, "uint32", base.HEX)(name)
    return function(reader, tree)
        local bits, item = dissect(reader, tree)
        for position, feature in ipairs(FEATURES) do
            if has(bits, bit.lshift(1, position - 1)) then item:append_text(" " .. feature) end
        end
    end
end

types.role = enum("Leaf, Transit")
local versions = struct("hello", "oldest:byte newest:byte")
local greeting = struct("hello", [[offered:features required:features id:id incarnation:u32 spare_incarnation:u32
    role:role wants_demand:bool timeout:u32 clock:u64 max_frame:u32 max_record:u32 window:u32
    filters:u32 filter_bytes:u32 unit:byte operators:flags name:text]])

local function hello(reader, tree, side, memo)
    if reader:part(4):string() ~= "RBCA" then fail("The magic is not RBCA") end
    is_guessing = false
    if versions(reader, tree).oldest > 1 then fail("It speaks only later versions", "unknown") end
    local it = greeting(reader, tree)
    if not memo.is_seen then
        side.is_whole, side.max_frame, side.max_record, memo.is_seen = true, it.max_frame, it.max_record, true
    end
    summary[#summary] = "Hello from " .. it.name
end

local function with_filter(name, spec)
    local dissect = struct(name, spec)
    return function(reader, tree)
        local text = dissect(reader, tree).filter or fail("The filter is empty")
        tree:append_text(" (" .. text .. ")")
        summary[#summary] = summary[#summary] .. " (" .. text .. ")"
    end
end

types.lease = messages("lease", {
    [0] = { "Digest", "count:u32 sum:u32 wide:bool" }, { "Resend" }, { "Begin" }, { "End" },
})

types.label = group("tree.label", "epoch:u64 nonce:short_id")
types.rank = group("tree.rank", "weight:u64 lower_id:short_id higher_id:short_id ordinal:u32")
types.member = group("tree.member", "id:short_id mark:le32")
types.rate = group("tree.rate", "origin:short_id per_second:u32")
types.stage = union("stage", {
    [0] = { "Drain", "pass:u32" }, { "Apply", "switches:bool" }, { "Settled", "has_spare:bool" },
})
types.word = messages("word", {
    [0] = { "Here" },
    { "Connect" },
    { "Lead" },
    { "Report", "best:rank? has_spare:bool must_switch:bool lossless:bool" },
    { "Proceed" },
    { "Enter", "stage:stage" },
    { "Echo", "stage:stage moved:bool" },
})
types.tree = messages("tree", {
    [0] = { "Terms", "cost:u32 factor:u32 ordinal:u32" },
    { "Stance", "label:label willing:bool wants_root:bool" },
    { "Join", "label:label" },
    { "Accept" },
    { "Refuse" },
    { "Root" },
    { "Close" },
    { "Say", "round:u64 level:byte name:short_id word:word" },
    { "Recount" },
    { "Count", "serial:u32" },
    { "Ids", "serial:u32 last:bool member:member?7" },
    { "More" },
    { "Conflict", "id:short_id" },
    { "Probe", "rate:rate?6" },
    { "Reply" },
})

types.cause = enum([[Other, NotAnnounced, Selector, Denied, Undecided, MissingFunction, Unsupported, TooManyMemberships,
    SecondQueue, NoScopes, MissingParent, NotInParent, Conflict, Full, Forbidden]])
types.refusal = group("refusal", "cause:cause scope:text broker:text detail:text")
types.step = union("step", {
    [0] = { "Set", "attribute:attribute" },
    { "Rename", "from:text to:text" },
    { "Remove", "name:text" },
    { "Call", "name:text" },
})
types.steps = group("steps", "step:step*")
local definition_rest = struct("definition", [[flags:flags selector:[filter] in:[filter] out:[filter]
    attributes:[attribute*] attach:[text*] entering:[steps] leaving:[steps] ]])
-- The path may be all that there is.
function types.after_path()
    return function(reader, tree)
        if reader:left() > 0 then definition_rest(reader, tree) end
    end
end
types.definition = group("definition", "path:text rest:after_path")
types.request = group("request", "attributes:[attribute*] path:text*")
types.applicant = group("applicant", "attributes:[attribute*] name:text broker:text*")
types.scope = messages("scope", {
    [0] = { "Claim", "since:i64 owner:id bar:[refusal] definition:[definition]" },
    { "Disclaim", "scope:id closed:bool" },
    { "Presence", "scope:id present:bool" },
    { "Request", "serial:u32 first:bool request:[request]" },
    { "Member", "definition:[definition]" },
    { "Verdict", "serial:u32 active:bool refusal:[refusal]" },
    { "Standing", "scope:id refusal:[refusal]" },
    { "Ask", "ticket:u64 scope:id applicant:[applicant]" },
    { "Answer", "ticket:u64 refusal:[refusal]" },
    { "Repeat" },
    { "Left", "ticket:u64" },
})

types.custody_phase = enum("Closed, Offered, Open")
types.hindrance = enum([[None, NoKeeper, NoStore, Starting, Handover, Full, StoreFailed, TooManySessions, TooLarge,
    Inactive, Unreachable, Unreadable]])

types.overflow = enum("Block, DropOldest, DropNewest")
types.terms_kind = union("terms", {
    [0] = { "Plain" }, { "History", "key:text depth:u32 max_age:u32" }, { "Reader", "history:text since:i64?" },
})
types.terms = group("terms", [[name:text filter:[filter] expiry:u32 temporary:bool max_bytes:u64 overflow:overflow
    max_deliveries:u32 dead_letter:text kind:terms_kind extensions:extension*]])
local entrance_start = struct("entrance", "scope:id in:[filter]")
local entrance_steps, owner = struct("entrance", "steps:step*"), struct("entrance", "prefix:u32 max_sessions:u32")

function types.entrance()
    return function(reader, tree)
        local is_owner = entrance_start(reader, tree).scope == UInt64(0)
        local dissect = is_owner and owner or entrance_steps
        dissect(reader:prefixed(), tree)
    end
end

types.parcel_refusal = enum("Gap, Full, TooLarge")
types.refused = group("letter.refused", "round:u64 cause:parcel_refusal")
types.intent = enum("Open, Resume, Remove")
types.verdict = enum([[Pending, Open, NoStore, TakenOver, Removed, Unknown, TooManySessions, TooLarge, Unsupported,
    Keeping, NoHistory, OtherKind, Forbidden, PastQuota]])
types.letter = messages("letter", {
    [0] = { "Seek" },
    { "Found", "durable:bool" },
    { "Receipt", "session:short_id position:u64 refused:refused?" },
    { "Attach", [[round:u64 holder:short_id created:u64 intent:intent automatic:bool repeat:bool
        terms:[terms] scopes:[entrance*] ]] },
    { "Pull", [[session:short_id holder:short_id round:u64 received:u64 allowance:u64 seen:u64 acknowledged:u64
        recoveries:u32 recovered:u64 told:u64 probe:bool leaving:bool]] },
    { "Standing", "round:u64 verdict:verdict created:u64 acknowledged:u64 missed:u64 told:u64" },
    { "Drain", "intake:u32 stream:short_id through:u64" },
    { "Draining", "intake:u32 stream:short_id through:u64 done:bool" },
})
types.session = messages("session", {
    [0] = { "Route", [[session:id created:u64 home:id version:u32 replaces:u64 blurred:bool
        terms:[terms] scopes:[entrance*] ]] },
    { "Letter", "to:id from:id hops:u32 floods:bool letter:letter" },
})

local SECTIONS = numbered([[Broker, Tables, TransitLinks, LeafLinks, Losses, Scopes, Subscriptions, Filters, Sessions,
    Trace]])
local OBSTACLES = numbered([[1=Other, Closed, PublisherInactive, MayNotPublish, NotAdvertised, SubscriberInactive,
    MayNotLeave, MayNotEnter, Function, TooLarge, MayNotReceive]])
types.obstacle = scalar(Reader.u32, "uint32", base.DEC, OBSTACLES)

-- The fields of a page, by their tags. One without a type is a u64.
local page_fields = {}
for tag, spec in pairs(numbered([[item, more, left_out, clock, id:[id], name:text, is_transit, version:text, scope,
    is_inactive, refusal:[refusal], path:text, sent, received, missed, queued_bytes, denied, published, quenched,
    delivered, dropped_by_plugins, unreadable, out_of_scope, expired, used, capacity, state, is_standby, is_asleep,
    is_narrow, is_shedding, has_management, cost, bytes_sent, bytes_received, filters_received, filters_sent, gets_all,
    resent, damaged, role:text, age, fault:fault, code:[filter], link, standing, is_home, is_held, is_history, waiting,
    obstacle:obstacle, extensions:[extension*], attributes:[attribute*], matches, is_one_of_n, is_advertising,
    is_mapped, own_id:[id], dials_down]])) do
    local has_bytes = spec:find(":text") or spec:find("%[")
    page_fields[tag * 2 + (has_bytes and 1 or 0)] = struct("page", spec:find(":") and spec or spec .. ":u64")
end
local section_field = field("page.section", "uint8", base.DEC, SECTIONS)
local number_in_section = field("page.number", "uint32")

function types.page()
    return function(reader, page)
        local tree = page
        while reader:left() > 0 do
            local start, head = reader.at, reader:u32()
            if head == 0 then
                local key = reader:u64()
                tree = page:add(section_field, reader:since(start), key:lower() % 32)
                tree:add(number_in_section, reader:since(start), key:rshift(5):lower())
            elseif page_fields[head] then
                page_fields[head](reader, tree)
            else
                if head % 2 == 1 then reader:prefixed() else reader:u64() end
                mark(tree, "ignorable", ("Unknown tag %d, which is ignorable"):format(math.floor(head / 2)))
            end
        end
    end
end

types.topic = messages("topic", {
    [0] = { "Report", "cursor:u64 sections:u32 party:u32 later:rest" },
    { "Trace", "cursor:u64 from:u32 to:u32 is_published:bool hop:[extension*] attributes:[attribute*] later:rest" },
})
types.outcome = messages("outcome", { [0] = { "Page", "it:page" }, { "Gone" }, { "TooLarge" }, { "Unknown" } })
types.management = messages("management", {
    [0] = { "Question", "serial:le32 broker:id ahead:[u32*] room:u32 behind:[u32*] it:topic" },
    { "Answer", "serial:le32 broker:id ahead:[u32*] it:outcome" },
})

types.denial = enum("Other, Publish, TooLarge, Extension, Receive, Status, Scope, Session")

local frame_content

-- A frame inside another, whose records, if it has any, are those of `stream`.
local function nested(stream)
    return function(reader, tree, side, memo)
        local kind = reader.data:byte(reader.at + 1)
        if kind == 0x11 or kind == 0x17 then fail("Such frames do not nest") end
        memo.stream = stream
        local position = #summary
        frame_content(reader, tree, side, memo)
        local outer = table.remove(summary, position)
        summary[position] = outer .. " " .. summary[position]
    end
end

local key_name, noise = types.rest_text("keyed.name"), types.rest("keyed.noise")

local function keyed(reader, tree, side, memo)
    if not memo.step then memo.step, side.keyed = side.keyed + 1, side.keyed + 1 end
    local dissect = memo.step == 1 and key_name or noise
    dissect(reader, tree)
end

-- What people copy from the tree goes into bug reports, so it has only the length.
local token_field = field("token.length", "uint32")

local function token(reader, tree)
    local secret = reader:rest()
    tree:add(token_field, secret:range(), secret:left())
end

frame_content = envelope("frame", {
    [0x00] = { "Hello", hello },
    [0x01] = { "Bye", "fault:fault" },
    [0x02] = { "Data", data },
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
    [0x7f] = { "Keyed", keyed },
    [0x80] = { "Token", token },
    [0x81] = { "Prefix", "prefix:le32" },
    [0x82] = { "Denied", "sort:denial count:u32" },
})

local frame_field, sealed_field = field("frame", "none"), field("sealed", "bytes")
local SEAL_BYTES = 16

local function guess_unless_whole(side, memo)
    if memo.is_guessed == nil then memo.is_guessed = not side.is_whole end
    is_guessing = memo.is_guessed
end

local function frame(reader, tree, side, memo)
    if memo.is_sealed == nil then memo.is_sealed = side.keyed >= 2 and reader:left() >= SEAL_BYTES end
    if memo.is_sealed then
        summarize("Sealed")
        return tree:add(sealed_field, reader:range())
    end
    local item = tree:add(frame_field, reader:range())
    guess_unless_whole(side, memo)
    return guarded(item, function()
        frame_content(reader, item, side, memo)
        -- A greeting's extensions count only the first time, like the rest of it.
        extensions(reader, item, not memo.is_extended and side or nil)
        memo.is_extended = true
    end)
end

-- --- Links

-- What is known of one direction of a link, and of the one who sends in it. It `is_whole` once its
-- greeting has been seen, until something is missing.
local function new_side() return { frames = {}, records = {}, urgent = {}, shapes = { bytes = 0 }, keyed = 0 } end

local function lose_track(side)
    side.frames, side.records, side.urgent, side.is_whole = {}, {}, {}, false
    side.noted, side.alias_room = nil, nil
end

local function new_link()
    local one, other = new_side(), new_side()
    one.other, other.other = other, one
    return { one, other }
end

-- `conversations` are by their two ends, and `memos` by the place in the capture.
local conversations, memos = {}, {}

function rebeca.init() conversations, memos = {}, {} end

-- The conversation, and 1 or 2 for the packet's direction in it.
local function conversation_of(pinfo, carrier)
    local from, to = tostring(pinfo.src) .. ":" .. pinfo.src_port, tostring(pinfo.dst) .. ":" .. pinfo.dst_port
    local key = ("%s %s %s"):format(carrier, from < to and from or to, from < to and to or from)
    conversations[key] = conversations[key] or {}
    return conversations[key], from < to and 1 or 2
end

local function memo_of(pinfo, reader)
    local start = reader.data:sub(reader.at + 1, math.min(reader.at + 32, reader.stop))
    local key = ("%d %d %d %s"):format(pinfo.number, reader.tvb:offset() + reader.at, reader:left(), hex(start))
    memos[key] = memos[key] or {}
    return memos[key]
end

local last_number

-- TCP may have one packet dissected in several parts.
local function show_summary(pinfo)
    local MOST = 8
    local text = table.concat(summary, ", ", 1, math.min(#summary, MOST))
    if #summary > MOST then text = ("%s and %d more"):format(text, #summary - MOST) end
    if last_number == pinfo.number and tostring(pinfo.cols.protocol) == "Rebeca" then
        pinfo.cols.info:append(", " .. text)
    else
        pinfo.cols.protocol, pinfo.cols.info = "Rebeca", text
    end
    last_number, summary = pinfo.number, {}
end

local function ask_for_more(pinfo, at, bytes)
    pinfo.desegment_offset, pinfo.desegment_len = at, bytes or DESEGMENT_ONE_MORE_SEGMENT
end

-- The first pass of `tshark -2` extracts no fields. There, bytes after a loss are taken as if none were missing.
local lost_segment = Field.new("tcp.analysis.lost_segment")

-- A Token or a Prefix may come before the Hello.
local function is_greeting(bytes)
    local at = 0
    for _ = 1, 3 do
        local length, start = peek_length(bytes, at)
        if not length or length > 128 then return false end
        if bytes:sub(start + 1, start + 5) == "\0RBCA" then return true end
        at = start + length
    end
    return false
end

-- TCP puts frames together. Records are put together here, since they span frames.
local function dissect_stream(tvb, pinfo, root)
    local conversation, direction = conversation_of(pinfo, "tcp")
    local reader = reader_of(tvb)
    local link = conversation.link
    -- A later connection may have the same two ports.
    if not link or not pinfo.visited and link[direction].max_frame and is_greeting(reader.data) then
        conversation.link = new_link()
    end
    local side, tree = conversation.link[direction], nil
    -- tls:// has the same port. No heartbeat is as long as that.
    side.is_tls = side.is_tls or side.max_frame == nil and reader.data:find("^[\20-\23]\3[\1-\4]")
    if side.is_tls then return Dissector.get("tls"):call(tvb, pinfo, root) end
    if lost_segment() and not pinfo.visited and side.lost_at ~= pinfo.number then
        lose_track(side)
        side.lost_at = pinfo.number
    end
    while reader:left() > 0 do
        local length, start = peek_length(reader.data, reader.at)
        local is_in_range = not length or length > 0 and length <= (side.other.max_frame or USUAL_MAX_FRAME)
        local is_here = length and start + length <= reader.stop
        if is_in_range and not is_here and pinfo.can_desegment > 0 and tvb:len() == tvb:reported_len() then
            ask_for_more(pinfo, reader.at, length and start + length - reader.stop)
            break
        end
        tree = tree or root:add(rebeca, tvb())
        if is_in_range and is_here then
            reader.at = start
            local content = reader:part(length)
            frame(content, tree, side, memo_of(pinfo, content))
        else
            guess_unless_whole(side, memo_of(pinfo, reader))
            if is_in_range then mark(tree, "uncaptured", "The frame is cut short") end
            if not is_in_range then mark(tree, "malformed", "A frame's length is out of range") end
            summarize("Not a whole frame")
            break
        end
    end
    if tree then show_summary(pinfo) end
    return tvb:len()
end

-- --- Packets

local CRC_BYTES, CALL = 4, 0x01
local crc_table = {}
for byte = 0, 255 do
    local crc = byte
    for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), has(crc, 1) and bit.tobit(0x82f63b78) or 0) end
    crc_table[byte] = crc
end

local function word_bytes(word)
    local bytes = ""
    for shift = 0, 24, 8 do bytes = bytes .. string.char(bit.band(bit.rshift(word, shift), 0xff)) end
    return bytes
end

-- Whether the packet's CRC holds under the four words of a salt.
local function is_sound(packet, salt)
    local covered, crc = "", bit.bnot(0)
    for _, word in ipairs(salt) do covered = covered .. word_bytes(word) end
    covered = covered .. packet:sub(1, -CRC_BYTES - 1)
    for at = 1, #covered do
        crc = bit.bxor(crc_table[bit.band(bit.bxor(crc, covered:byte(at)), 0xff)], bit.rshift(crc, 8))
    end
    return word_bytes(bit.bnot(crc)) == packet:sub(-CRC_BYTES)
end

local function is_call(packet) return #packet >= 15 and packet:byte() == CALL and is_sound(packet, { 0, 0, 0, 0 }) end

-- The number nearest to `near` that ends in these four bits.
local function expand(bits, near) return near + (bits - near + 8) % 16 - 8 end

local MAX_SESSIONS = 16

-- A call with both nonces may start a session. The packets that follow show whether it has.
local function note_call(conversation, direction, own, other)
    local nonces = direction == 1 and { own, other } or { other, own }
    conversation.has_calls = true
    for _, it in ipairs(conversation) do
        if it.nonces[1] == nonces[1] and it.nonces[2] == nonces[2] then return end
    end
    if other ~= 0 then table.insert(conversation, 1, { nonces = nonces, next = { 0, 0 }, link = new_link() }) end
    conversation[MAX_SESSIONS + 1] = nil
end

-- The session of a data packet, its number, and the one that its sender expects. Nothing if it has none.
local function place(conversation, direction, packet)
    local high, low, back = bit.rshift(packet:byte(), 4), packet:byte() % 16, 3 - direction
    for _, it in ipairs(conversation) do
        local number, expected = expand(high, it.next[direction]), expand(low, it.next[back])
        if is_sound(packet, { it.nonces[direction], it.nonces[back], number, expected }) then
            return it, number, expected
        end
    end
    if conversation.has_calls then return end
    local it = conversation.unchecked or { next = { [direction] = high, [back] = low }, link = new_link() }
    conversation.unchecked = it
    return it, expand(high, it.next[direction]), expand(low, it.next[back])
end

-- Does what the receiver does, and notes in `memo` what came of it.
local function take(conversation, direction, packet, memo)
    local session, number, expected = place(conversation, direction, packet)
    if not session then return end
    local back = 3 - direction
    memo.side, memo.number, memo.expected = session.link[direction], number, expected
    memo.is_checked = session.nonces ~= nil
    memo.is_next = number == session.next[direction] and #packet > 1 + CRC_BYTES
    if memo.is_next then session.next[direction] = number + 1 end
    if expected > session.next[back] then
        lose_track(session.link[back])
        session.next[back], memo.follows_gap = expected, true
    end
end

local call = struct("call", "header:flags nonce:le32 peer_nonce:le32 max_content:le16")
local number_field, expected_field = field("packet.number", "int64"), field("packet.expected", "int64")
local crc_field, checked_field = field("packet.crc", "uint32", base.HEX), field("packet.checked", "bool")

local function dissect_packet(reader, tree, conversation, direction, memo)
    local packet, is_first = reader:string(), not memo.is_seen
    memo.is_seen, is_guessing = true, false
    if #packet < 1 + CRC_BYTES then
        summarize("Too short")
        return mark(tree, "malformed", "The packet is too short")
    end
    local covered = reader:part(#packet - CRC_BYTES)
    tree:add_le(crc_field, reader:range())
    if is_call(packet) then
        local it = call(covered, tree)
        if is_first then note_call(conversation, direction, it.nonce, it.peer_nonce) end
        return summarize("Call")
    end
    if is_first then take(conversation, direction, packet, memo) end
    if not memo.side then
        summarize("Damaged")
        return mark(tree, "damaged")
    end
    local header = covered:part(1):range()
    tree:add(number_field, header, Int64(memo.number))
    tree:add(expected_field, header, Int64(memo.expected))
    tree:add(checked_field, reader:range(), memo.is_checked):set_generated()
    if memo.follows_gap then mark(tree, "uncaptured", "It acknowledges a packet that is not in the capture") end
    if covered:left() == 0 then return summarize("Acknowledgement") end
    if not memo.is_next then
        summarize("Skipped")
        return mark(tree, "skipped")
    end
    local side, max_frame = memo.side, memo.side.other.max_frame or USUAL_MAX_FRAME
    guess_unless_whole(side, memo)
    local count = follow(covered, tree, side, "frames", memo, max_frame, function(content, piece)
        return frame(content, tree, side, piece)
    end)
    if count == 0 then summarize("Part of a frame") end
end

local function dissect_datagram(tvb, pinfo, root)
    local conversation, direction = conversation_of(pinfo, "udp")
    local reader = reader_of(tvb)
    dissect_packet(reader, root:add(rebeca, tvb()), conversation, direction, memo_of(pinfo, reader))
    show_summary(pinfo)
    return tvb:len()
end

-- Nothing if it is not COBS.
local function without_cobs(encoded)
    local runs, at = {}, 1
    while at <= #encoded do
        local code = encoded:byte(at)
        if at + code - 1 > #encoded then return end
        runs[#runs + 1] = encoded:sub(at + 1, at + code - 1)
        at = at + code
        if code < 0xff and at <= #encoded then runs[#runs + 1] = "\0" end
    end
    return table.concat(runs)
end

-- A serial line that TCP carries, as from a device server or from QEMU.
function serial.dissector(tvb, pinfo, root)
    local conversation, direction = conversation_of(pinfo, "tcp")
    local reader = reader_of(tvb)
    summary = {}
    while reader:left() > 0 do
        local zero = reader.data:find("\0", reader.at + 1, true)
        if not zero then
            ask_for_more(pinfo, reader.at)
            break
        end
        local encoded = reader:part(zero - 1 - reader.at)
        reader:byte()
        if encoded:left() > 0 then
            local tree, packet = root:add(rebeca, encoded:range()), without_cobs(encoded:string())
            if packet and packet ~= "" then
                local memo = memo_of(pinfo, encoded)
                dissect_packet(reader_of_bytes(packet, "Packet"), tree, conversation, direction, memo)
            else
                summarize("Noise")
                mark(tree, "damaged", "It is not COBS")
            end
        end
    end
    if #summary > 0 then show_summary(pinfo) end
    return tvb:len()
end

-- --- Registering

local UDP = 3

local function dissect(tvb, pinfo, root)
    summary = {}
    return (pinfo.port_type == UDP and dissect_datagram or dissect_stream)(tvb, pinfo, root)
end

-- On any other port, a link is known by its first bytes.
local function recognizer(is_start)
    return function(tvb, pinfo, root)
        if not is_start(tvb:raw()) then return false end
        pinfo.conversation = rebeca
        dissect(tvb, pinfo, root)
        return true
    end
end

local function listed(by_name)
    local list = {}
    for _, it in pairs(by_name) do list[#list + 1] = it end
    return list
end

rebeca.dissector, rebeca.fields, rebeca.experts = dissect, listed(fields), listed(experts)
rebeca:register_heuristic("tcp", recognizer(is_greeting))
rebeca:register_heuristic("udp", recognizer(is_call))
DissectorTable.get("tcp.port"):add(PORT, rebeca)
DissectorTable.get("udp.port"):add(PORT, rebeca)
DissectorTable.get("tcp.port"):add_for_decode_as(serial)
