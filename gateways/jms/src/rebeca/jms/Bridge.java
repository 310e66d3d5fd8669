package rebeca.jms;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.util.Map;

/** The functions of gateways/bridge/bridge.h, which documents them. A size_t has 64 bits. */
final class Bridge {
    static final int OK = 0, STOPPED = 2, DEMAND_CHANGED = 3;
    static final int RUNNING = -1;
    static final int WARNING = 1, INFO = 2;
    static final int INBOUND = 0;
    static final int FOREVER = -1;

    static {
        if (Native.POINTER_SIZE != 8) throw new UnsupportedOperationException("rebeca-jms needs a 64-bit JVM");
        Native.register(Bridge.class,
            NativeLibrary.getInstance("rebeca-bridge", Map.of(Library.OPTION_STRING_ENCODING, "UTF-8")));
    }

    private Bridge() {}

    static native Pointer bridge_open(String middleware, int argc, Pointer argv, int[] status);
    static native int bridge_start(Pointer bridge);
    static native int bridge_wait(Pointer bridge, int timeoutMs);
    static native int bridge_wait_linked(Pointer bridge, int timeoutMs);
    static native void bridge_close(Pointer bridge);
    static native String bridge_name(Pointer bridge);
    static native String bridge_site(Pointer bridge);

    // A C bool is one byte, and JNA's boolean four.
    static native byte bridge_is_stopped(Pointer bridge);

    static native Pointer bridge_config(Pointer bridge);
    static native Pointer bridge_config_table(Pointer table, String key);
    static native byte bridge_config_has(Pointer table, String key);
    static native void bridge_config_error(Pointer table, String key, String message);
    static native String bridge_config_text(Pointer table, String key, String fallback);
    static native byte bridge_config_boolean(Pointer table, String key, byte fallback);
    static native int bridge_config_time(Pointer table, String key, int fallbackMs);
    static native int bridge_config_choice(Pointer table, String key, String choices, int fallback);
    static native String bridge_config_path(Pointer table, String key);
    static native String bridge_config_secret(Pointer table, String key);
    static native Pointer bridge_config_texts(Pointer table, String key, long[] count);
    static native Pointer bridge_config_attributes(Pointer table, String key, long[] count);

    static native void bridge_log(Pointer bridge, int level, String message);
    static native void bridge_peer_up(Pointer bridge);
    static native void bridge_peer_down(Pointer bridge, String cause);
    static native int bridge_pause(Pointer bridge, int failures);

    static native long bridge_route_count(Pointer bridge);
    static native Pointer bridge_route(Pointer bridge, long index);
    static native int bridge_route_direction(Pointer route);
    static native Pointer bridge_route_config(Pointer route);
    static native String bridge_route_name(Pointer route);
    static native byte bridge_route_is_reliable(Pointer route);
    static native int bridge_route_window(Pointer route);
    static native String bridge_route_filter(Pointer route);
    static native void bridge_dropped(Pointer route, long count, String cause);

    // Addresses that are passed for each message are plain numbers, which JNA need not convert.
    static native int bridge_publish(long route, long attributes, long count, long payload, long payloadLength,
        long via, long options, long token, int timeoutMs);
    static native int bridge_reject_inbound(Pointer route, String cause, String source, String via,
        byte[] original, long length, long token, int timeoutMs);
    static native long bridge_settled(Pointer route, long[] tokens, long capacity, int timeoutMs);
    static native void bridge_want_demand(Pointer bridge);
    static native long bridge_demand(Pointer bridge);
    static native Pointer bridge_demand_code(Pointer bridge, long index, long[] length);

    static native long bridge_receive(long route, int timeoutMs);
    static native void bridge_accepted_through(long route, long ticket);
    static native void bridge_reject_outbound(Pointer route, String cause);
    static native void bridge_pass_over(Pointer route);
    static native void bridge_rewind(Pointer route);
    static native byte bridge_narrow(Pointer route, String filter);
    static native byte bridge_is_narrowed(Pointer route);
}
