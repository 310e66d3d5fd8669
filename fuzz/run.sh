#!/usr/bin/env bash
# fuzz/run.sh SECONDS [TARGET]...: runs each target, or all, one at a time, and stops at the first fault.
# `make fuzz` builds that of the gateways first.
# Corpora grow in build/fuzz/TARGET, and an input that fails is left beside them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly seconds=$1 out=$PWD/build/fuzz
shift
# cargo-fuzz passes flags that a stable compiler takes only with this.
export RUSTC_BOOTSTRAP=1

# blocks LANGUAGE: writes each of the manual's examples in that language to a file of its own.
blocks() {
    awk -v fence="\`\`\`$1" -v to="$corpus/$1-" \
        '/^```/ { is_in = $0 == fence; n++; next } is_in { print > (to n) }' README.md docs/{,reference/}*.md
}

# lines NAME: writes each line of its input to a file of its own.
lines() { awk -v to="$corpus/$1-" '{ printf "%s", $0 > (to NR); close(to NR) }'; }

# noise LENGTH COUNT: writes so many files of random bytes.
noise() { head -c $(($1 * $2)) /dev/urandom | split -a 3 -b "$1" - "$corpus/random-$1-"; }

# shellcheck disable=SC2016
seed() {
    case $1 in
    filters) sed -n '/^```sql/,/^```/p' docs/filters.md | lines sql ;;
    patterns)
        sed -n '/^```sql/,/^```/p' docs/reference/patterns.md | lines sql
        for file in "$corpus"/sql-*; do
            { printf '\377' && head -c 600 /dev/urandom; } >>"$file"
        done
        ;;
    rows)
        printf '%s\n' '{"a":1,"b":{"c":[2.5,"é",null]},"$payload":"x"}' '[{"a":true},{}]' | lines json
        printf 'a,b\n1,"x ""y"""\n2.5,\n' >"$corpus/commas"
        cp rebeca-cli/tests/recordings/*.jsonl "$corpus"
        printf 'time,t\n1970-01-02 05:30:00.5 +05:30,2027-03-01t08:00z\n' >"$corpus/times"
        printf 'Title\r\nsep=;\r\na;b\r\n1,5;x\r\n' >"$corpus/semicolons"
        ;;
    settings)
        blocks toml
        sed -i 's/^token_file = .*/token_file = "token"/' "$corpus"/toml-*
        cp rebeca-sim/{scenarios,experiments}/*.toml "$corpus"
        grep -ohE '(tcp|tls|udp|unix|serial|http)://[^ `"'\'']+' docs/{,reference/}*.md | sort -u | lines url
        echo "pump:$(openssl rand -hex 32)" >"$corpus/keys"
        openssl req -x509 -newkey ed25519 -nodes -subj /CN=one -addext subjectAltName=DNS:two \
            -keyout - 2>/dev/null >"$corpus/pem"
        openssl x509 -in "$corpus/pem" -outform der -out "$corpus/der"
        (
            cd "$corpus" && : >revoked && echo 01 >number
            printf '[ca]\ndatabase = revoked\ncrlnumber = number\ndefault_md = default\n' >ca
            openssl ca -config ca -name ca -cert pem -keyfile pem -gencrl -crldays 1 -out crl 2>/dev/null
        )
        ;;
    deployments)
        cp fuzz/seeds/deployments.toml "$corpus"
        { cat fuzz/seeds/deployments.toml && printf '\0%s' 'temp, where=room' n alarm corner; } >"$corpus/lists"
        ;;
    gateways)
        printf 'b%s\n' '{"a":1,"b":-2.5e3,"c":"é","d":true,"$payload":"x"}' '{"a":10}' '"x"' 'one,two,one' \
            '{"a":{"b":[1,{"c":null}],"d":{"$bytes":"AA=="},"e":{"$double":"NaN"}}}' | lines body
        for subject in a.b.c.d.e a.1.c.e; do
            printf 'r%s\0%s\0%s' "$(<fuzz/seeds/gateways.toml)" $subject '{"x":1,"y":"p.q"}' >"$corpus/$subject"
        done
        noise 300 50
        openssl rand -hex 600 | fold -w 40 | sed 's/^/f/' | lines filter
        ;;
    disk) ;;
    # These run the product's own encoders, steered by any bytes. Long inputs reach the deepest states,
    # and short ones are quick to vary.
    *) noise 3000 60 && noise 500 400 ;;
    esac
}

targets=("$@")
(($# > 0)) || mapfile -t targets < <(cargo fuzz list && echo gateways)
for target in "${targets[@]}"; do
    corpus=$out/$target
    mkdir -p "$corpus"
    seed "$target"
    options=(-max_total_time="$seconds" -timeout=60 -artifact_prefix="$out/$target-" -print_final_stats=1)
    # A broker's run reaches so much code that weighing it would take most of the time.
    options+=(-entropic=0)
    case $target in
    settings | rows | filters | patterns | deployments | gateways) options+=(-dict="fuzz/dictionaries/$target.txt") ;;
    disk) options+=(-max_len=64) ;;
    *) options+=(-max_len=3000 -len_control=0) ;;
    esac
    # All unsafe code that input can reach is the gateways', and that of the C calls and of the core's memory.
    case $target in
    gateways) "$out/fuzz-gateways" "${options[@]}" -close_fd_mask=2 "$corpus" && continue || exit ;;
    c_calls) sanitizer=address build=(--no-default-features --features engine) ;;
    *) sanitizer=none build=() ;;
    esac
    # Tracing comparisons would take nearly half of the time. The dictionaries have the words that it finds.
    cargo fuzz run --sanitizer "$sanitizer" "${build[@]}" --debug-assertions --no-trace-compares \
        --codegen-units 16 --target-dir "${CARGO_TARGET_DIR:-$PWD/target}/fuzz/$sanitizer" \
        "$target" "$corpus" -- "${options[@]}"
done
