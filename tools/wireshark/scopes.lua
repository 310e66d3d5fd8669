-- The messages about scopes. It adds the type `scope`, and `refusal` and `step`, which other messages have too.

local fields = require("fields")
local layouts = require("layouts")
require("attributes")
require("filters")

local types, enum = fields.types, fields.enum
local struct, group, union, messages = layouts.struct, layouts.group, layouts.union, layouts.messages

types.cause = enum([[Other, NotAnnounced, Selector, Denied, Undecided, MissingFunction, Unsupported, TooManyMemberships,
    SecondQueue, NoScopes, MissingParent, NotInParent, Conflict, Full, Forbidden]])
types.refusal = group("refusal", "cause:cause scope:text broker:text detail:text")
types.step = union("step", {
    [0] = { "Set", "attribute:attribute" },
    { "Rename", "from:text to:text" },
    { "Remove", "name:text" },
    { "Call", "name:text" },
})
types.steps = group("steps", "step:step*")
local definition_rest = struct("definition", [[flags:flags selector:[filter] in:[filter] out:[filter]
    attributes:[attribute*] attach:[text*] entering:[steps] leaving:[steps] ]])
-- The path may be all that there is.
function types.after_path()
    return function(reader, tree)
        if reader:left() > 0 then definition_rest(reader, tree) end
    end
end
types.definition = group("definition", "path:text rest:after_path")
types.request = group("request", "attributes:[attribute*] path:text*")
types.applicant = group("applicant", "attributes:[attribute*] name:text broker:text*")
types.scope = messages("scope", {
    [0] = { "Claim", "since:i64 owner:id bar:[refusal] definition:[definition]" },
    { "Disclaim", "scope:id closed:bool" },
    { "Presence", "scope:id present:bool" },
    { "Request", "serial:u32 first:bool request:[request]" },
    { "Member", "definition:[definition]" },
    { "Verdict", "serial:u32 active:bool refusal:[refusal]" },
    { "Standing", "scope:id refusal:[refusal]" },
    { "Ask", "ticket:u64 scope:id applicant:[applicant]" },
    { "Answer", "ticket:u64 refusal:[refusal]" },
    { "Repeat" },
    { "Left", "ticket:u64" },
})
