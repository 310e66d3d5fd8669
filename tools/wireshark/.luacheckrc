std = "min"
read_globals = {
    "base", "bit", "ByteArray", "DESEGMENT_ONE_MORE_SEGMENT", "Dissector", "DissectorTable", "expert", "Field",
    "Int64", "NSTime", "Proto", "ProtoExpert", "ProtoField", "UInt64",
}
