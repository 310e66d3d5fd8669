-- Follows the calls and the numbers of packets as their receiver does, to tell which packet comes next on which link.

local crc = require("crc")
local links = require("links")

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
    if other ~= 0 then table.insert(conversation, 1, { nonces = nonces, next = { 0, 0 }, link = links.new() }) end
    conversation[MAX_SESSIONS + 1] = nil
end

-- The session of a data packet, its number, and the one that its sender expects. Nothing if it has none.
local function place(conversation, direction, packet)
    local high, low, back = bit.rshift(packet:byte(), 4), packet:byte() % 16, 3 - direction
    for _, it in ipairs(conversation) do
        local number, expected = expand(high, it.next[direction]), expand(low, it.next[back])
        if crc.holds(packet, { it.nonces[direction], it.nonces[back], number, expected }) then
            return it, number, expected
        end
    end
    if conversation.has_calls then return end
    local it = conversation.unchecked or { next = { [direction] = high, [back] = low }, link = links.new() }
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
    memo.is_next = number == session.next[direction] and #packet > 1 + crc.BYTES
    if memo.is_next then session.next[direction] = number + 1 end
    if expected > session.next[back] then
        links.lose_track(session.link[back])
        session.next[back], memo.follows_gap = expected, true
    end
end

return { note_call = note_call, take = take }
