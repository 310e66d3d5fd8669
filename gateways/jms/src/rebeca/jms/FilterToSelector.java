package rebeca.jms;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static rebeca.jms.Condition.FALSE;
import static rebeca.jms.Condition.TRUE;
import static rebeca.jms.Condition.all;
import static rebeca.jms.Condition.any;
import static rebeca.jms.Condition.not;
import static rebeca.jms.Condition.quoted;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Turns compiled filters (docs/reference/filter-code.md) into a selector that takes every message which they would
 * match. Negation is at the leaves of that code, so widening a leaf widens the whole.
 */
final class FilterToSelector {
    /** A provider evaluates a selector term by term, so past this it is cheaper to filter here. */
    static final int MAX_CHARACTERS = 16_384;
    /** ActiveMQ matches by backtracking, at a cost of the text's length to the power of this. */
    private static final int MAX_RUNS = 3;

    private static final int AND = 1, OR = 2, COMPARE = 3, IN = 4, LIKE = 5, MATCHES = 6, PRESENT = 7, COMPUTE = 8;
    private static final int NEGATED = 0x40;
    private static final String[] COMPARISONS = {"=", "<", "<=", ">", ">="};

    /** For each attribute that the route sets, the filter for its value, or null if none can be written. */
    private final Map<String, byte[]> added = new HashMap<>();

    FilterToSelector(Map<String, Object> set) {
        set.forEach((name, value) -> added.put(name,
            Filters.compile(Condition.name(name) + " = " + (value instanceof String text ? quoted(text) : value))));
    }

    /** The selector for what any of them matches, which may be `TRUE` or `FALSE`. */
    String translate(List<byte[]> filters) {
        List<String> parts = new ArrayList<>();
        for (byte[] code : filters) parts.add(node(ByteBuffer.wrap(code)));
        String selector = any(parts);
        return selector.length() > MAX_CHARACTERS ? TRUE : selector;
    }

    /** The selector for a property that is missing, or a list with commas that lacks `item`. */
    static String lacksListed(String name, String item) {
        List<String> places = new ArrayList<>(List.of(name + " = " + quoted(item)));
        for (String place : List.of("%s,%%", "%%,%s", "%%,%s,%%")) places.add(like(name, place.formatted(escaped(item))));
        return any(List.of(name + " IS NULL", "NOT " + any(places)));
    }

    private String node(ByteBuffer code) {
        int start = code.position();
        int opcode = code.get() & 0xff;
        ByteBuffer content = ByteBuffer.wrap(counted(code)).order(ByteOrder.LITTLE_ENDIAN);
        if (opcode == AND || opcode == OR) {
            List<String> parts = new ArrayList<>();
            while (content.hasRemaining()) parts.add(node(content));
            return opcode == AND ? all(parts) : any(parts);
        }
        int kind = opcode & ~NEGATED;
        if (kind == COMPUTE) return operandsPresent(content);
        if (kind < COMPARE || kind > PRESENT) return TRUE;
        String name = text(content);
        if (added.get(name) != null) {
            return Filters.overlap(Arrays.copyOfRange(code.array(), start, code.position()), added.get(name)) ? TRUE : FALSE;
        }
        if (!isSelectable(name)) return TRUE;
        boolean isNegated = kind != opcode;
        return switch (kind) {
            case COMPARE -> compare(name, COMPARISONS[content.get()], literal(content), isNegated);
            case IN -> in(name, content, isNegated);
            case LIKE -> like(name, rest(content), isNegated);
            case MATCHES -> isNegated ? present(name) : matches(name, new String(rest(content), UTF_8));
            default -> isNegated ? name + " IS NULL" : present(name);
        };
    }

    private boolean isSelectable(String name) {
        return Names.isShared(name) && !added.containsKey(name);
    }

    /** No test of a missing attribute holds, so this is what is left of one that JMS cannot say. */
    private static String present(String name) {
        return name + " IS NOT NULL";
    }

    /** JMS's arithmetic truncates and wraps where Rebeca's does not. */
    private String operandsPresent(ByteBuffer terms) {
        List<String> parts = new ArrayList<>();
        terms.get();
        while (terms.hasRemaining()) {
            int term = terms.get();
            if (term == 1) literal(terms);
            if (term != 0) continue;
            String name = text(terms);
            if (isSelectable(name)) parts.add(present(name));
        }
        return all(parts);
    }

    private static String compare(String name, String operator, Object literal, boolean isNegated) {
        String test;
        if (literal instanceof Number number) {
            if (mayBeRounded(number)) {
                // Rounding keeps the order, but may make equal what is not.
                if (isNegated && operator.equals("=")) return present(name);
                if (!operator.equals("=")) operator = operator.charAt(0) + (isNegated ? "" : "=");
            }
            test = number.doubleValue() == 0 ? compareWithZero(name, operator) : name + " " + operator + " " + number;
        } else if (operator.equals("=") && literal instanceof String text) {
            test = name + " = " + quoted(text);
        } else if (operator.equals("=") && literal instanceof Boolean truth) {
            test = name + " = " + (truth ? "TRUE" : "FALSE");
        } else {
            return present(name);
        }
        // Unlike `<>`, this holds between unlike types.
        return isNegated ? not(test) : test;
    }

    /** JMS rounds an integer to compare it with a float or a double. */
    private static boolean mayBeRounded(Number number) {
        return Math.abs(number.doubleValue()) >= (number instanceof Long ? 0x1p24 : 0x1p53);
    }

    /** ActiveMQ takes -0.0 for less than 0. */
    private static String compareWithZero(String name, String operator) {
        return switch (operator) {
            case "=" -> name + " BETWEEN -0.0 AND 0";
            case "<", ">=" -> name + " " + operator + " -0.0";
            default -> name + " " + operator + " 0";
        };
    }

    /** JMS's `IN` is for text alone, and ActiveMQ's `NOT IN` is unknown for anything else. */
    private static String in(String name, ByteBuffer members, boolean isNegated) {
        List<String> parts = new ArrayList<>();
        List<String> texts = new ArrayList<>();
        while (members.hasRemaining()) {
            Object member = literal(members);
            if (!isNegated && member instanceof String text) texts.add(quoted(text));
            else parts.add(compare(name, "=", member, isNegated));
        }
        if (!texts.isEmpty()) parts.add(name + " IN (" + String.join(", ", texts) + ")");
        return isNegated ? all(parts) : any(parts);
    }

    private static String like(String name, byte[] code, boolean isNegated) {
        String bytes = new String(code, ISO_8859_1);
        if (bytes.chars().filter(c -> c == 0xff).count() > MAX_RUNS) return present(name);
        byte[] pattern = escaped(bytes).replace('\u00ff', '%').replace('\u00fe', '_').getBytes(ISO_8859_1);
        String test = like(name, new String(pattern, UTF_8));
        return isNegated ? not(test) : test;
    }

    private static String like(String name, String pattern) {
        return name + " LIKE " + quoted(pattern) + (pattern.contains("!") ? " ESCAPE '!'" : "");
    }

    private static String escaped(String text) {
        return text.replaceAll("[!%_]", "!$0");
    }

    private static String matches(String name, String topic) {
        String pattern = escaped(topic).replaceAll("\\+|/?#\\z", "%");
        boolean isCostly = topic.chars().filter(c -> c == '+' || c == '#').count() > MAX_RUNS;
        return isCostly ? present(name) : like(name, pattern);
    }

    // --- The code, which the library has checked

    private static Object literal(ByteBuffer code) {
        int tag = code.get();
        if (tag == 0x20) {
            long zigzag = varint(code);
            return zigzag >>> 1 ^ -(zigzag & 1);
        }
        if (tag == 0x40) return code.getDouble();
        if (tag == 0x60) return text(code);
        if (tag == 0x61) return counted(code);
        return tag == 1;
    }

    private static long varint(ByteBuffer code) {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = code.get();
            value |= (next & 0x7fL) << shift;
            if (next >= 0) return value;
        }
    }

    private static String text(ByteBuffer code) {
        return new String(counted(code), UTF_8);
    }

    private static byte[] counted(ByteBuffer code) {
        byte[] bytes = new byte[(int) varint(code)];
        code.get(bytes);
        return bytes;
    }

    private static byte[] rest(ByteBuffer code) {
        byte[] bytes = new byte[code.remaining()];
        code.get(bytes);
        return bytes;
    }
}
