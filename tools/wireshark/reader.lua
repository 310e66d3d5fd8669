-- Reads the wire format's bytes, varints and texts, and fails where they are cut short or out of range.

local fail = require("marks").fail
local printable = require("spelling").printable

-- The bytes of `tvb` from `at` up to `stop`, which count from 0. `data` is all of `tvb`.
local Reader = {}
Reader.__index = Reader

function Reader.of(tvb)
    return setmetatable({ tvb = tvb, data = tvb:raw(), at = 0, stop = tvb:len() }, Reader)
end

-- For bytes that were put together from several places.
function Reader.of_bytes(bytes, title) return Reader.of(ByteArray.new(bytes, true):tvb(title)) end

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

function Reader.unzigzag(value)
    local half = value:rshift(1)
    return Int64(value:lower() % 2 == 1 and half:bnot() or half)
end

function Reader:i64() return Reader.unzigzag(self:u64()) end

function Reader:id() return self:part(8):range():le_uint64() end

function Reader:prefixed() return self:part(self:u32()) end

function Reader:text() return printable(self:prefixed():string()) end

-- The length that stands at `at` in a string, and where its content starts. Nothing if it is cut short.
function Reader.peek_length(data, at)
    local length = 0
    for position = 0, 4 do
        local byte = data:byte(at + position + 1)
        if not byte then return end
        length = length + byte % 0x80 * math.floor(0x80 ^ position)
        if byte < 0x80 then return length, at + position + 1 end
    end
    return math.huge, at + 5
end

return Reader
