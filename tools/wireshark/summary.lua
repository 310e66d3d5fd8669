-- Collects what the Info column says of the packet at hand: an entry for each frame or record.

local MOST_SHOWN = 8

local summary = {}
local entries, last_number = {}, nil

function summary.clear() entries = {} end

function summary.add(words) entries[#entries + 1] = words end

function summary.replace_last(words) entries[#entries] = words end

-- Adds to the last entry, and to the line of `tree`.
function summary.detail(tree, words)
    tree:append_text(" " .. words)
    entries[#entries] = entries[#entries] .. " " .. words
end

function summary.last_position() return #entries end

function summary.remove(position) table.remove(entries, position) end

function summary.join_with_next(position)
    local following = table.remove(entries, position + 1)
    entries[position] = entries[position] .. " " .. following
end

-- TCP may have one packet dissected in several parts.
function summary.show(pinfo)
    if #entries == 0 then return end
    local text = table.concat(entries, ", ", 1, math.min(#entries, MOST_SHOWN))
    if #entries > MOST_SHOWN then text = ("%s and %d more"):format(text, #entries - MOST_SHOWN) end
    if last_number == pinfo.number and tostring(pinfo.cols.protocol) == "Rebeca" then
        pinfo.cols.info:append(", " .. text)
    else
        pinfo.cols.protocol, pinfo.cols.info = "Rebeca", text
    end
    last_number = pinfo.number
end

return summary
