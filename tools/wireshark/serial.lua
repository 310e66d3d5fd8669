-- Finds the packets of a serial line that TCP carries, as from a device server or from QEMU.

local conversations = require("conversations")
local marks = require("marks")
local packets = require("packets")
local protocols = require("protocols")
local Reader = require("reader")
local summary = require("summary")

-- Nothing if it is not COBS.
local function without_cobs(encoded)
    local runs, at = {}, 1
    while at <= #encoded do
        local code = encoded:byte(at)
        if at + code - 1 > #encoded then return end
        runs[#runs + 1] = encoded:sub(at + 1, at + code - 1)
        at = at + code
        if code < 0xff and at <= #encoded then runs[#runs + 1] = "\0" end
    end
    return table.concat(runs)
end

local function dissect(tvb, pinfo, root)
    local conversation, direction = conversations.of(pinfo, "tcp")
    local reader = Reader.of(tvb)
    while reader:left() > 0 do
        local zero = reader.data:find("\0", reader.at + 1, true)
        if not zero then
            pinfo.desegment_offset, pinfo.desegment_len = reader.at, DESEGMENT_ONE_MORE_SEGMENT
            break
        end
        local encoded = reader:part(zero - 1 - reader.at)
        reader:byte()
        if encoded:left() > 0 then
            local tree, packet = root:add(protocols.rebeca, encoded:range()), without_cobs(encoded:string())
            if packet and packet ~= "" then
                local memo = conversations.memo_of(pinfo, encoded)
                packets.dissect(Reader.of_bytes(packet, "Packet"), tree, conversation, direction, memo)
            else
                summary.add("Noise")
                marks.add(tree, "damaged", "It is not COBS")
            end
        end
    end
    return tvb:len()
end

return { dissect = dissect }
