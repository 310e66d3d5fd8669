-- Turns a filter's code back into its text. It adds the type `filter`.

local attributes = require("attributes")
local fields = require("fields")
local marks = require("marks")
local spelling = require("spelling")
local struct = require("layouts").struct

local field, types, fail = fields.field, fields.types, marks.fail
local printable, quoted = spelling.printable, spelling.quoted

local MAX_NESTING = 64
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
    local sort, _, spelled = attributes.read_value(reader, reader:byte())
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
    local plain = bit.band(opcode, bit.bnot(NEGATED))
    if predicates[plain] then return predicates[plain](content, plain == opcode and "" or "NOT ", tree) end
    return marks.add_unknown(tree, "filter opcode", opcode) and "TRUE" or "?"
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
