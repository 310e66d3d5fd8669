-- Turns the descriptions of structs and unions, which read like the tables of docs/wire-format.md, into
-- functions that dissect them.

local fields = require("fields")
local marks = require("marks")
local Reader = require("reader")
local summary = require("summary")

local field, types = fields.field, fields.types

-- `spec` is fields as `name:type`. `type?` is an option, `type?7` seven of them, `type*` any number up to
-- the end, and `[type]` stands behind its length, which may be 0. It gives the values by their names.
local function struct(prefix, spec)
    local members = {}
    for name, sort in spec:gmatch("([%w_]+):(%S+)") do
        local is_prefixed, plain, suffix = sort:match("^(%[?)([%w_]+)([?*]?%d*)")
        local dissect = types[plain](prefix .. "." .. name)
        members[#members + 1] = { name = name, dissect = dissect, is_prefixed = is_prefixed ~= "", suffix = suffix }
    end
    return function(outer, tree)
        local values = {}
        for _, it in ipairs(members) do
            local reader = it.is_prefixed and outer:prefixed() or outer
            if it.suffix == "*" then
                while reader:left() > 0 do it.dissect(reader, tree) end
            elseif it.suffix ~= "" then
                for _ = 1, tonumber(it.suffix:sub(2)) or 1 do
                    if reader:bool() then it.dissect(reader, tree) end
                end
            elseif not it.is_prefixed or reader:left() > 0 then
                values[it.name] = it.dissect(reader, tree)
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
        return function(reader, tree)
            local start, subtree = reader.at, tree:add(it, reader:range())
            local values = dissect(reader, subtree)
            subtree:set_len(reader.at - start)
            return values
        end
    end
end

-- Gives the name and the dissecting function of each case, by its number. A case is a name, and a spec or
-- such a function.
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

-- A byte, and the case that it selects.
local function union(family, specs, is_message)
    local names, dissectors = cases(family .. ".", specs)
    local kind = fields.scalar(Reader.byte, "uint8", base.DEC, names)(family .. ".kind")
    return function()
        return function(reader, tree)
            local number = kind(reader, tree)
            if not names[number] then marks.fail(("Unknown %s %02x"):format(family, number), "unknown") end
            if is_message then summary.detail(tree, names[number]) end
            return dissectors[number](reader, tree)
        end
    end
end

-- A union whose case the Info column names.
local function messages(family, specs) return union(family, specs, true) end

local message_field = field("message", "string")

-- A frame or a record: a kind, and what that selects. Its cases also get the side, the memo and the kind.
local function envelope(family, specs)
    local names, dissectors = cases("", specs)
    local kind_field = field(family .. ".kind", "uint8", base.HEX, names)
    return function(reader, tree, side, memo)
        local start, kind = reader.at, reader:byte()
        local name = names[kind] or "Unknown"
        tree:append_text(" " .. name)
        tree:add(kind_field, reader:since(start), kind)
        tree:add(message_field, reader:since(start), name):set_hidden()
        summary.add(name)
        if names[kind] then return dissectors[kind](reader, tree, side, memo, kind) end
        if marks.is_guessing then marks.fail(("Unknown %s kind %02x"):format(family, kind)) end
        marks.add_unknown(tree, family .. " kind", kind)
        reader:rest()
    end
end

return { struct = struct, group = group, cases = cases, union = union, messages = messages, envelope = envelope }
