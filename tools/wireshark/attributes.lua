-- Dissects attributes and their values. It adds the type `attribute`.

local fields = require("fields")
local marks = require("marks")
local spelling = require("spelling")

local field, types = fields.field, fields.types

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
        if tag == 0x40 then return "double", double, spelling.double(double) end
    elseif shape == 0x60 then
        local content = reader:prefixed()
        if tag == 0x61 then return "bytes", content, "X'" .. spelling.hex(content:string()) .. "'" end
        local text = spelling.printable(content:string())
        if tag == 0x60 then return "text", text, spelling.quoted(text, "'") end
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
        marks.add_unknown(item, "value tag", tag)
    elseif sort ~= "bytes" then
        item:add(value_fields[sort], sort == "boolean" and range or reader:since(content), value)
    elseif value:left() > 0 then
        item:add(value_fields.bytes, value:range())
    end
    return words
end

-- Gives it in words, its name and its tag.
local function named(reader, tree)
    local start, name = reader.at, reader:text()
    local tag = reader:byte()
    return attribute(reader, tree, start, name, tag), name, tag
end

function types.attribute() return named end

return { read_value = read_value, dissect = named, dissect_content = attribute }
