-- Checks the CRC-32C that ends a packet.

local BYTES = 4

local crc_table = {}
for byte = 0, 255 do
    local crc = byte
    for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) == 1 and bit.tobit(0x82f63b78) or 0) end
    crc_table[byte] = crc
end

local function word_bytes(word)
    local bytes = ""
    for shift = 0, 24, 8 do bytes = bytes .. string.char(bit.band(bit.rshift(word, shift), 0xff)) end
    return bytes
end

-- Whether the packet's CRC holds under the four words of a salt.
local function holds(packet, salt)
    local covered, crc = "", bit.bnot(0)
    for _, word in ipairs(salt) do covered = covered .. word_bytes(word) end
    covered = covered .. packet:sub(1, -BYTES - 1)
    for at = 1, #covered do
        crc = bit.bxor(crc_table[bit.band(bit.bxor(crc, covered:byte(at)), 0xff)], bit.rshift(crc, 8))
    end
    return word_bytes(bit.bnot(crc)) == packet:sub(-BYTES)
end

return { BYTES = BYTES, holds = holds }
