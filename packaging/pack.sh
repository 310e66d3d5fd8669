#!/usr/bin/env bash
# Packs a tree as NAME.tar.gz, which unpacks into the folder NAME and tells nothing of who packed it.
#
#     pack.sh TREE [FOLDER/]NAME.tar.gz
set -euo pipefail

mkdir -p "$(dirname "$2")"
tar --create --gzip --file "$2" --directory "$1" --transform "s|^\.|$(basename "$2" .tar.gz)|S" \
    --sort name --owner 0 --group 0 --numeric-owner --mode u+w,go=u-w ${SOURCE_DATE_EPOCH:+--mtime "@$SOURCE_DATE_EPOCH"} .
echo "Packed $2"
