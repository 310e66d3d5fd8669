-- The routes and letters of sessions. It adds the type `session`.

local fields = require("fields")
local layouts = require("layouts")
require("extensions")
require("filters")
require("scopes")

local types, enum = fields.types, fields.enum
local struct, group, union, messages = layouts.struct, layouts.group, layouts.union, layouts.messages

types.overflow = enum("Block, DropOldest, DropNewest")
types.terms_kind = union("terms", {
    [0] = { "Plain" }, { "History", "key:text depth:u32 max_age:u32" }, { "Reader", "history:text since:i64?" },
})
types.terms = group("terms", [[name:text filter:[filter] expiry:u32 temporary:bool max_bytes:u64 overflow:overflow
    max_deliveries:u32 dead_letter:text kind:terms_kind extensions:extension*]])
local entrance_start = struct("entrance", "scope:id in:[filter]")
local entrance_steps, owner = struct("entrance", "steps:step*"), struct("entrance", "prefix:u32 max_sessions:u32")

function types.entrance()
    return function(reader, tree)
        local is_owner = entrance_start(reader, tree).scope == UInt64(0)
        local dissect = is_owner and owner or entrance_steps
        dissect(reader:prefixed(), tree)
    end
end

types.parcel_refusal = enum("Gap, Full, TooLarge")
types.refused = group("letter.refused", "round:u64 cause:parcel_refusal")
types.intent = enum("Open, Resume, Remove")
types.verdict = enum([[Pending, Open, NoStore, TakenOver, Removed, Unknown, TooManySessions, TooLarge, Unsupported,
    Keeping, NoHistory, OtherKind, Forbidden, PastQuota, OtherCoupling]])
types.letter = messages("letter", {
    [0] = { "Seek" },
    { "Found", "durable:bool" },
    { "Receipt", "session:short_id position:u64 refused:refused?" },
    { "Attach", [[round:u64 holder:short_id created:u64 intent:intent automatic:bool repeat:bool
        terms:[terms] scopes:[entrance*] ]] },
    { "Pull", [[session:short_id holder:short_id round:u64 received:u64 allowance:u64 seen:u64 acknowledged:u64
        recoveries:u32 recovered:u64 told:u64 probe:bool leaving:bool]] },
    { "Standing", "round:u64 verdict:verdict created:u64 acknowledged:u64 missed:u64 told:u64" },
    { "Drain", "intake:u32 stream:short_id through:u64" },
    { "Draining", "intake:u32 stream:short_id through:u64 done:bool" },
})
types.session = messages("session", {
    [0] = { "Route", [[session:id created:u64 home:id version:u32 replaces:u64 blurred:bool
        terms:[terms] scopes:[entrance*] ]] },
    { "Letter", "to:id from:id hops:u32 floods:bool letter:letter" },
})
