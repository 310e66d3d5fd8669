-- Keeps what must outlast a packet. Wireshark dissects a packet again whenever it is shown: only the first time
-- may change a conversation, and a memo keeps what the later times need.

local hex = require("spelling").hex

-- `conversations` are by their two ends, and `memos` by the place in the capture.
local conversations, memos = {}, {}

local function forget() conversations, memos = {}, {} end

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

return { forget = forget, of = conversation_of, memo_of = memo_of }
