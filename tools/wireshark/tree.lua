-- The messages with which brokers agree on their tree. It adds the type `tree`.

local layouts = require("layouts")
local types = require("fields").types

local group, union, messages = layouts.group, layouts.union, layouts.messages

types.label = group("tree.label", "epoch:u64 nonce:short_id")
types.rank = group("tree.rank", "weight:u64 lower_id:short_id higher_id:short_id ordinal:u32")
types.member = group("tree.member", "id:short_id mark:le32")
types.rate = group("tree.rate", "origin:short_id per_second:u32")
types.stage = union("stage", {
    [0] = { "Drain", "pass:u32" }, { "Apply", "switches:bool" }, { "Settled", "has_spare:bool" },
})
types.word = messages("word", {
    [0] = { "Here" },
    { "Connect" },
    { "Lead" },
    { "Report", "best:rank? has_spare:bool must_switch:bool lossless:bool" },
    { "Proceed" },
    { "Enter", "stage:stage" },
    { "Echo", "stage:stage moved:bool" },
})
types.tree = messages("tree", {
    [0] = { "Terms", "cost:u32 factor:u32 ordinal:u32" },
    { "Stance", "label:label willing:bool wants_root:bool" },
    { "Join", "label:label" },
    { "Accept" },
    { "Refuse" },
    { "Root" },
    { "Close" },
    { "Say", "round:u64 level:byte name:short_id word:word" },
    { "Recount" },
    { "Count", "serial:u32" },
    { "Ids", "serial:u32 last:bool member:member?7" },
    { "More" },
    { "Conflict", "id:short_id" },
    { "Probe", "rate:rate?6" },
    { "Reply" },
})
