-- Finds the frames in a TCP stream. TCP puts together those that span segments.

local conversations = require("conversations")
local frames = require("frames")
local handshake = require("handshake")
local links = require("links")
local marks = require("marks")
local protocols = require("protocols")
local Reader = require("reader")
local summary = require("summary")

-- The first pass of `tshark -2` extracts no fields. There, bytes after a loss are taken as if none were missing.
local lost_segment = Field.new("tcp.analysis.lost_segment")

local function side_of(pinfo, bytes)
    local conversation, direction = conversations.of(pinfo, "tcp")
    local link = conversation.link
    -- A later connection may have the same two ports.
    if not link or not pinfo.visited and link[direction].max_frame and handshake.is_greeting(bytes) then
        conversation.link = links.new()
        conversation.link.earlier, conversation.link.since = link, pinfo.number
        link = conversation.link
    end
    while link.earlier and link.since > pinfo.number do link = link.earlier end
    return link[direction]
end

local function dissect(tvb, pinfo, root)
    local reader = Reader.of(tvb)
    local side, tree = side_of(pinfo, reader.data), nil
    -- tls:// has the same port. No heartbeat is as long as that.
    side.is_tls = side.is_tls or side.max_frame == nil and reader.data:find("^[\20-\23]\3[\1-\4]")
    if side.is_tls then return Dissector.get("tls"):call(tvb, pinfo, root) end
    if lost_segment() and not pinfo.visited and side.lost_at ~= pinfo.number then
        links.lose_track(side)
        side.lost_at = pinfo.number
    end
    while reader:left() > 0 do
        local length, start = Reader.peek_length(reader.data, reader.at)
        local is_in_range = not length or length > 0 and length <= links.max_frame(side)
        local is_here = length and start + length <= reader.stop
        if is_in_range and not is_here and pinfo.can_desegment > 0 and tvb:len() == tvb:reported_len() then
            pinfo.desegment_offset = reader.at
            pinfo.desegment_len = length and start + length - reader.stop or DESEGMENT_ONE_MORE_SEGMENT
            break
        end
        tree = tree or root:add(protocols.rebeca, tvb())
        if is_in_range and is_here then
            reader.at = start
            local content = reader:part(length)
            frames.dissect(content, tree, side, conversations.memo_of(pinfo, content))
        else
            links.guess_unless_whole(side, conversations.memo_of(pinfo, reader))
            if is_in_range then marks.add(tree, "uncaptured", "The frame is cut short") end
            if not is_in_range then marks.add(tree, "malformed", "A frame's length is out of range") end
            summary.add("Not a whole frame")
            break
        end
    end
    return tvb:len()
end

return { dissect = dissect }
