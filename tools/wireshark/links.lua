-- What is known of a link. Each of its two sides is one direction, and the one who sends in it.

local marks = require("marks")

-- What a broker takes by default, for a link whose greetings are not in the capture.
local USUAL_MAX_FRAME, USUAL_MAX_RECORD = 0x10000, 0x101030
local PARCEL_OVERHEAD = 128

local links = {}

local function new_side()
    -- Later it may have, besides these:
    --   is_whole                           its greeting has been seen, and nothing has been missing since
    --   max_frame, max_record, alias_room  from its greeting
    --   noted                              the sequence number, time and interval that a short notification goes by
    --   is_tls, lost_at                    on TCP: it is encrypted; the last packet that followed a loss
    return {
        -- The bytes of a frame, a record and an urgent record that have not ended yet.
        frames = {}, records = {}, urgent = {},
        shapes = { bytes = 0 },
        -- How many Keyed frames it has sent.
        keyed = 0,
    }
end

function links.new()
    local one, other = new_side(), new_side()
    one.other, other.other = other, one
    return { one, other }
end

function links.lose_track(side)
    side.frames, side.records, side.urgent, side.is_whole = {}, {}, {}, false
    side.noted, side.alias_room = nil, nil
end

-- How long a frame or a record of this side may be is up to the other.
function links.max_frame(side) return side.other.max_frame or USUAL_MAX_FRAME end

function links.max_record(side) return (side.other.max_record or USUAL_MAX_RECORD) + PARCEL_OVERHEAD end

function links.guess_unless_whole(side, memo)
    if memo.is_guessed == nil then memo.is_guessed = not side.is_whole end
    marks.is_guessing = memo.is_guessed
end

return links
