-- Spells bytes, texts and doubles so that they are safe to show, and read as they do in a filter.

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

return { hex = hex, printable = printable, quoted = quoted, double = double_text }
