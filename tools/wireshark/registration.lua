-- Tells Wireshark of the fields, the ports and the functions to call. The joined file starts here.

local conversations = require("conversations")
local fields = require("fields")
local handshake = require("handshake")
local marks = require("marks")
local packets = require("packets")
local protocols = require("protocols")
local serial = require("serial")
local stream = require("stream")
local summary = require("summary")

local PORT = 7322
-- A `port_type`.
local UDP = 3

local rebeca = protocols.rebeca

local function summarized(dissect)
    return function(tvb, pinfo, root)
        summary.clear()
        local length = dissect(tvb, pinfo, root)
        summary.show(pinfo)
        return length
    end
end

local dissect = summarized(function(tvb, pinfo, root)
    return (pinfo.port_type == UDP and packets.dissect_datagram or stream.dissect)(tvb, pinfo, root)
end)

-- On any other port, a link is known by its first bytes.
local function recognizer(is_start)
    return function(tvb, pinfo, root)
        if not is_start(tvb:raw()) then return false end
        pinfo.conversation = rebeca
        dissect(tvb, pinfo, root)
        return true
    end
end

fields.register(rebeca)
marks.register(rebeca)
rebeca.init, rebeca.dissector = conversations.forget, dissect
protocols.serial.dissector = summarized(serial.dissect)
rebeca:register_heuristic("tcp", recognizer(handshake.is_greeting))
rebeca:register_heuristic("udp", recognizer(packets.is_call))
DissectorTable.get("tcp.port"):add(PORT, rebeca)
DissectorTable.get("udp.port"):add(PORT, rebeca)
DissectorTable.get("tcp.port"):add_for_decode_as(protocols.serial)
