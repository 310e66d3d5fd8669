-- Puts together the records that span frames, and the frames that span packets.

local marks = require("marks")
local Reader = require("reader")

-- Takes the next bytes of a stream in which each piece stands behind its length. Gives the pieces that
-- end in them, each as the `start` and `stop` of its content, and the `bytes` if it began earlier.
local function cut(stream, bytes, max_length)
    stream[#stream + 1], stream.length = bytes, (stream.length or 0) + #bytes
    if stream.length < (stream.needed or 0) then return {} end
    local data, pieces, at = table.concat(stream), {}, 0
    local earlier = #data - #bytes
    for key in pairs(stream) do stream[key] = nil end
    while at < #data do
        local length, start = Reader.peek_length(data, at)
        if length and (length == 0 or length > max_length) then
            pieces.failure = ("A length of %.0f is out of range"):format(length)
            break
        elseif not length or start + length > #data then
            stream[1], stream.length, stream.needed = data:sub(at + 1), #data - at, length and start + length - at
            break
        elseif at < earlier then
            pieces[#pieces + 1] = { bytes = data:sub(start + 1, start + length) }
        else
            pieces[#pieces + 1] = { start = start - earlier, stop = start + length - earlier }
        end
        at = start + length
    end
    return pieces
end

-- Has `dissect(content, piece)` see the pieces that `bytes` complete in `side[name]`, and gives their count.
local function follow(bytes, tree, side, name, memo, max_length, dissect)
    local is_first = not memo.pieces
    memo.pieces = memo.pieces or cut(side[name], bytes:string(), max_length)
    for _, it in ipairs(memo.pieces) do
        local content = it.bytes and Reader.of_bytes(it.bytes, "Reassembled " .. name)
            or bytes:span(bytes.at + it.start, bytes.at + it.stop)
        -- It may have begun in the middle of a piece, so it tries again with the next bytes.
        if not dissect(content, it) and is_first and not side.is_whole then side[name] = {} end
    end
    if memo.pieces.failure then marks.add(tree, "malformed", memo.pieces.failure) end
    return #memo.pieces
end

return { follow = follow }
