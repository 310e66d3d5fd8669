-- Dissects the packets of a lossy link, which come as datagrams or on a serial line.

local conversations = require("conversations")
local crc = require("crc")
local field = require("fields").field
local frames = require("frames")
local links = require("links")
local marks = require("marks")
local numbering = require("numbering")
local protocols = require("protocols")
local Reader = require("reader")
local reassembly = require("reassembly")
local struct = require("layouts").struct
local summary = require("summary")

local CALL = 0x01

local function is_call(packet) return #packet >= 15 and packet:byte() == CALL and crc.holds(packet, { 0, 0, 0, 0 }) end

local call = struct("call", "header:flags nonce:le32 peer_nonce:le32 max_content:le16")
local number_field, expected_field = field("packet.number", "int64"), field("packet.expected", "int64")
local crc_field, checked_field = field("packet.crc", "uint32", base.HEX), field("packet.checked", "bool")

local function dissect_packet(reader, tree, conversation, direction, memo)
    local packet, is_first = reader:string(), not memo.is_seen
    memo.is_seen, marks.is_guessing = true, false
    if #packet < 1 + crc.BYTES then
        summary.add("Too short")
        return marks.add(tree, "malformed", "The packet is too short")
    end
    local covered = reader:part(#packet - crc.BYTES)
    tree:add_le(crc_field, reader:range())
    if is_call(packet) then
        local it = call(covered, tree)
        if is_first then numbering.note_call(conversation, direction, it.nonce, it.peer_nonce) end
        return summary.add("Call")
    end
    if is_first then numbering.take(conversation, direction, packet, memo) end
    if not memo.side then
        summary.add("Damaged")
        return marks.add(tree, "damaged")
    end
    local header = covered:part(1):range()
    tree:add(number_field, header, Int64(memo.number))
    tree:add(expected_field, header, Int64(memo.expected))
    tree:add(checked_field, reader:range(), memo.is_checked):set_generated()
    if memo.follows_gap then marks.add(tree, "uncaptured", "It acknowledges a packet that is not in the capture") end
    if covered:left() == 0 then return summary.add("Acknowledgement") end
    if not memo.is_next then
        summary.add("Skipped")
        return marks.add(tree, "skipped")
    end
    local side = memo.side
    links.guess_unless_whole(side, memo)
    local function frame(content, piece) return frames.dissect(content, tree, side, piece) end
    local count = reassembly.follow(covered, tree, side, "frames", memo, links.max_frame(side), frame)
    if count == 0 then summary.add("Part of a frame") end
end

local function dissect_datagram(tvb, pinfo, root)
    local conversation, direction = conversations.of(pinfo, "udp")
    local reader = Reader.of(tvb)
    local tree = root:add(protocols.rebeca, tvb())
    if tvb:len() < tvb:reported_len() then
        summary.add("Not a whole packet")
        marks.add(tree, "uncaptured", "The packet is cut short")
    else
        dissect_packet(reader, tree, conversation, direction, conversations.memo_of(pinfo, reader))
    end
    return tvb:len()
end

return { is_call = is_call, dissect = dissect_packet, dissect_datagram = dissect_datagram }
