#!/usr/bin/env bash
# Prints the dissector: the modules of this folder, joined into the one file that is installed.
#
#     tools/wireshark/join.sh >rebeca.lua
#
# Wireshark runs every .lua file in and below a plugin folder as a plugin of its own, and all plugins share the
# names that `require` knows. One file with a `require` of its own is safe from both, and is all there is to copy.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "${BASH_SOURCE[0]}")" >/dev/null

cat <<'LUA'
-- Wireshark's dissector for Rebeca's wire format, version 1. It needs Wireshark 4.0 or later.
--
--     wireshark -X lua_script:rebeca.lua        or copy it into the folder of personal Lua plugins
--
-- It is joined from the modules in tools/wireshark of Rebeca's source, so make changes there.

local modules, loaded = {}, {}

local function require(name)
    if not loaded[name] then loaded[name] = modules[name]() or true end
    return loaded[name]
end
LUA
for file in *.lua; do
    printf '\nmodules["%s"] = function()\n' "${file%.lua}"
    cat "$file"
    echo end
done
printf '\nrequire("registration")\n'
