-- Makes the fields that display filters name, and the types of those that hold one value.

local Reader = require("reader")
local printable = require("spelling").printable

local by_name, registered = {}, {}

-- The field `rebeca.NAME`, which is made when it is first asked for.
local function field(name, sort, ...)
    if not by_name[name] then
        local label = name:match("[^.]*$"):gsub("_", " "):gsub("^.", string.upper)
        by_name[name] = ProtoField[sort]("rebeca." .. name, label, ...)
        registered[#registered + 1] = by_name[name]
    end
    return by_name[name]
end

-- No field can be made after this.
local function register(protocol) protocol.fields = registered end

-- A type takes a field's name, and gives the function `(reader, tree)` that dissects it and gives its value.
-- Other modules add theirs, so a module requires those whose types it names.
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

-- Takes the rest, and shows only how long it is.
function types.rest_length(name)
    local it = field(name, "uint32")
    return function(reader, tree)
        local rest = reader:rest()
        tree:add(it, rest:range(), rest:left())
        return rest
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

-- The members of `list` whose bits are set. The first has the lowest bit.
local function flagged(bits, list)
    local members = {}
    for position, it in ipairs(list) do
        if bit.band(bits, bit.lshift(1, position - 1)) ~= 0 then members[#members + 1] = it end
    end
    return members
end

return {
    field = field, by_name = by_name, register = register,
    types = types, scalar = scalar, numbered = numbered, enum = enum, flagged = flagged,
}
