package rebeca.jms;

import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Set;

/** The text that selectors and filters have in common. */
final class Condition {
    static final String TRUE = "TRUE";
    static final String FALSE = "FALSE";

    private Condition() {}

    static String all(Collection<String> parts) {
        return join(parts, " AND ", TRUE, FALSE);
    }

    static String any(Collection<String> parts) {
        return join(parts, " OR ", FALSE, TRUE);
    }

    static String not(String condition) {
        return "NOT (" + condition + ")";
    }

    static String quoted(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    /** An attribute's name in a filter. */
    static String name(String name) {
        return Names.isShared(name) ? name : '"' + name.replace("\"", "\"\"") + '"';
    }

    private static String join(Collection<String> parts, String operator, String neutral, String decisive) {
        Set<String> distinct = new LinkedHashSet<>(parts);
        distinct.remove(neutral);
        if (distinct.contains(decisive)) return decisive;
        if (distinct.isEmpty()) return neutral;
        return distinct.size() == 1 ? distinct.iterator().next() : "(" + String.join(operator, distinct) + ")";
    }
}
