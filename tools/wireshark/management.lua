-- The questions to a broker, and the pages that answer them. It adds the type `management`.

local fields = require("fields")
local layouts = require("layouts")
local marks = require("marks")
local Reader = require("reader")
require("attributes")
require("extensions")
require("filters")
require("handshake")
require("scopes")

local field, types, numbered = fields.field, fields.types, fields.numbered
local struct, messages = layouts.struct, layouts.messages

local SECTIONS = numbered([[Broker, Tables, TransitLinks, LeafLinks, Losses, Scopes, Subscriptions, Filters, Sessions,
    Trace]])
local OBSTACLES = numbered([[1=Other, Closed, PublisherInactive, MayNotPublish, NotAdvertised, SubscriberInactive,
    MayNotLeave, MayNotEnter, Function, TooLarge, MayNotReceive]])
types.obstacle = fields.scalar(Reader.u32, "uint32", base.DEC, OBSTACLES)

-- The fields of a page, by their tags. One without a type is a u64.
local page_fields = {}
for tag, spec in pairs(numbered([[item, more, left_out, clock, id:[id], name:text, is_transit, version:text, scope,
    is_inactive, refusal:[refusal], path:text, sent, received, missed, queued_bytes, denied, published, quenched,
    delivered, dropped_by_plugins, unreadable, out_of_scope, expired, used, capacity, state, is_standby, is_asleep,
    is_narrow, is_shedding, has_management, cost, bytes_sent, bytes_received, filters_received, filters_sent, gets_all,
    resent, damaged, role:text, age, fault:fault, code:[filter], link, standing, is_home, is_held, is_history, waiting,
    obstacle:obstacle, extensions:[extension*], attributes:[attribute*], matches, is_one_of_n, is_advertising,
    is_mapped, own_id:[id], dials_down]])) do
    local has_bytes = spec:find(":text") or spec:find("%[")
    page_fields[tag * 2 + (has_bytes and 1 or 0)] = struct("page", spec:find(":") and spec or spec .. ":u64")
end
local section_field = field("page.section", "uint8", base.DEC, SECTIONS)
local number_in_section = field("page.number", "uint32")

function types.page()
    return function(reader, page)
        local tree = page
        while reader:left() > 0 do
            local start, head = reader.at, reader:u32()
            if head == 0 then
                local key = reader:u64()
                tree = page:add(section_field, reader:since(start), key:lower() % 32)
                tree:add(number_in_section, reader:since(start), key:rshift(5):lower())
            elseif page_fields[head] then
                page_fields[head](reader, tree)
            else
                if head % 2 == 1 then reader:prefixed() else reader:u64() end
                marks.add(tree, "ignorable", ("Unknown tag %d, which is ignorable"):format(math.floor(head / 2)))
            end
        end
    end
end

types.topic = messages("topic", {
    [0] = { "Report", "cursor:u64 sections:u32 party:u32 later:rest" },
    { "Trace", "cursor:u64 from:u32 to:u32 is_published:bool hop:[extension*] attributes:[attribute*] later:rest" },
})
types.outcome = messages("outcome", { [0] = { "Page", "it:page" }, { "Gone" }, { "TooLarge" }, { "Unknown" } })
types.management = messages("management", {
    [0] = { "Question", "serial:le32 broker:id ahead:[u32*] room:u32 behind:[u32*] it:topic" },
    { "Answer", "serial:le32 broker:id ahead:[u32*] it:outcome" },
})
