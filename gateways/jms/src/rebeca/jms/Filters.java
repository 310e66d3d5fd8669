package rebeca.jms;

import com.sun.jna.Library;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import java.util.Map;

/** The library's functions on filters. */
final class Filters {
    private static final int MAX_FILTER_CODE = 61_440;

    static {
        Native.register(Filters.class,
            NativeLibrary.getInstance("rebeca-bridge", Map.of(Library.OPTION_STRING_ENCODING, "UTF-8")));
    }

    /** A `rebeca_filter_t` with its own copy of the code. JNA needs it public. */
    @Structure.FieldOrder({"code", "length"})
    public static final class Filter extends Structure implements Structure.ByValue {
        public Pointer code;
        public long length;

        static Filter of(byte[] code) {
            Filter filter = new Filter();
            filter.code = new Memory(code.length);
            filter.code.write(0, code, 0, code.length);
            filter.length = code.length;
            return filter;
        }
    }

    private Filters() {}

    private static native int rebeca_filter_overlaps(Filter one, Filter other, byte[] answer);

    private static native int rebeca_filter_compile(String text, Pointer parameters, long count, Pointer buffer,
        long capacity, long[] filter, Pointer error);

    /** When unsure, it answers yes. */
    static boolean overlap(byte[] one, byte[] other) {
        byte[] answer = {1};
        return rebeca_filter_overlaps(Filter.of(one), Filter.of(other), answer) != 0 || answer[0] != 0;
    }

    /** Gives null for what is no filter. */
    static byte[] compile(String text) {
        try (Memory buffer = new Memory(MAX_FILTER_CODE)) {
            long[] filter = new long[2];
            if (rebeca_filter_compile(text, null, 0, buffer, buffer.size(), filter, null) != 0) return null;
            return new Pointer(filter[0]).getByteArray(0, (int) filter[1]);
        }
    }
}
