-- Marks what is wrong or unknown with Wireshark's expert infos, and ends a dissection that cannot go on.

local marks = {}

local experts, registered = {}, {}
for _, it in ipairs {
    { "malformed", "Malformed", expert.group.MALFORMED, expert.severity.ERROR },
    { "unknown", "Unknown, and not ignorable", expert.group.UNDECODED, expert.severity.WARN },
    { "ignorable", "Unknown, and ignorable", expert.group.UNDECODED, expert.severity.NOTE },
    { "uncaptured", "It rests on something that is not in the capture", expert.group.SEQUENCE, expert.severity.WARN },
    { "damaged", "The CRC fails: damaged, or of another session", expert.group.CHECKSUM, expert.severity.WARN },
    { "skipped", "A repeat, or ahead of a packet that is missing", expert.group.SEQUENCE, expert.severity.NOTE },
} do
    experts[it[1]] = ProtoExpert.new("rebeca." .. it[1], it[2], it[3], it[4])
    registered[#registered + 1] = experts[it[1]]
end

function marks.register(protocol) protocol.experts = registered end

-- The bytes at hand follow some that the capture lacks, so what looks wrong may only be read from the wrong place.
marks.is_guessing = false

function marks.add(tree, sort, words)
    if marks.is_guessing and (sort == "malformed" or sort == "unknown" or sort == "ignorable") then
        sort, words = "uncaptured", words .. ", or it is misread because earlier bytes are not in the capture"
    end
    if words then tree:add_proto_expert_info(experts[sort], words) else tree:add_proto_expert_info(experts[sort]) end
end

-- For a kind, a tag or an opcode. True if it is ignorable.
function marks.add_unknown(tree, what, byte)
    local is_ignorable = byte >= 0x80
    local words = ("Unknown %s %02x, which is %signorable"):format(what, byte, is_ignorable and "" or "not ")
    marks.add(tree, is_ignorable and "ignorable" or "unknown", words)
    return is_ignorable
end

-- Ends the frame or the record at hand.
function marks.fail(words, sort) error({ words = words, sort = sort or "malformed" }) end

-- Runs `dissect`, and marks `tree` with why it has failed, if it has. True if it has not.
function marks.guarded(tree, dissect, ...)
    local is_sound, failure = pcall(dissect, ...)
    if not is_sound then
        if type(failure) ~= "table" then error(failure, 0) end
        marks.add(tree, failure.sort, failure.words)
    end
    return is_sound
end

return marks
