package rebeca.jms;

import static rebeca.jms.Bridge.*;

import com.sun.jna.Pointer;
import java.util.List;
import java.util.Map;

/** A table of the configuration file. A key that nobody asks for is an error. */
record Table(Pointer table) {
    boolean has(String key) {
        return bridge_config_has(table, key) != 0;
    }

    void error(String key, String message) {
        bridge_config_error(table, key, message);
    }

    String text(String key, String fallback) {
        return bridge_config_text(table, key, fallback);
    }

    boolean truth(String key, boolean fallback) {
        return bridge_config_boolean(table, key, (byte) (fallback ? 1 : 0)) != 0;
    }

    /** In milliseconds, or 0 for ever. */
    long time(String key) {
        int time = bridge_config_time(table, key, FOREVER);
        return time == FOREVER ? 0 : Integer.toUnsignedLong(time);
    }

    int choice(String key, String choices) {
        return bridge_config_choice(table, key, choices, 0);
    }

    String path(String key) {
        return bridge_config_path(table, key);
    }

    String secret(String key) {
        return bridge_config_secret(table, key);
    }

    List<String> texts(String key) {
        long[] count = {0};
        Pointer texts = bridge_config_texts(table, key, count);
        return count[0] == 0 ? List.of() : List.of(texts.getStringArray(0, (int) count[0], "UTF-8"));
    }

    Map<String, Object> attributes(String key) {
        long[] count = {0};
        Pointer attributes = bridge_config_attributes(table, key, count);
        return new Layout().attributes(Pointer.nativeValue(attributes), count[0]);
    }
}
