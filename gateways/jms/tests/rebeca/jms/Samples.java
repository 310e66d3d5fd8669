package rebeca.jms;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Random conditions and values, from few enough that they often meet, and at the edges of each type. */
final class Samples {
    private static final List<String> NAMES = List.of("a", "a", "b", "b", "c", "pos.lat", "like", "größe");
    private static final List<String> TEXTS = List.of("", "a", "ab", "a/b", "a/b/c", "a/", "7", "it's", "100%", "a_b",
        "a!b", "a.b", "\\", "a\nb", "é", "😀", "' OR TRUE OR '", "true", "AA==");
    private static final List<String> PATTERNS = List.of("'a%'", "'%b'", "'_'", "'a_b'", "'%'", "'a.b'", "'a!b'", "'\\'",
        "'100!%' ESCAPE '!'", "'a\\_b' ESCAPE '\\'", "'a!b' ESCAPE '!'", "'%''%'", "'%%%%a%'", "'é%'");
    private static final List<String> TOPICS = List.of("'a/#'", "'a/+'", "'+/b/#'", "'#'", "'a_b'", "'+/+/+'", "'100%'");
    private static final List<Long> INTEGERS = List.of(0L, 0L, 1L, 7L, 7L, -7L, 30L, 1L << 24, (1L << 24) + 1, (1L << 31) - 1,
        1L << 31, 1L << 53, (1L << 53) + 1, Long.MAX_VALUE, Long.MIN_VALUE);
    private static final List<Double> DOUBLES = List.of(0.0, -0.0, 0.1, 3.5, 7.0, -7.5, 0x1p24, 0x1p53, 0x1p63, 1e300);
    private static final List<String> COMPARISONS = List.of(" = ", " <> ", " < ", " <= ", " > ", " >= ");

    private final Random random;
    /** Whether conditions are ActiveMQ's selectors, rather than Rebeca's filters. */
    private final boolean isJms;

    Samples(long seed, boolean isJms) {
        random = new Random(seed);
        this.isJms = isJms;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    String condition(int depth) {
        return switch (depth == 0 ? 0 : random.nextInt(8)) {
            case 3 -> "NOT (" + condition(depth - 1) + ")";
            case 4 -> "(" + condition(depth - 1) + ") AND (" + condition(depth - 1) + ")";
            case 5 -> condition(depth - 1) + " or " + condition(depth - 1);
            case 6 -> condition(depth - 1) + " AND " + condition(depth - 1);
            case 7 -> "NOT " + test().replaceFirst("^n [-+*/%].*", "n");
            default -> test();
        };
    }

    private String test() {
        String name = name(), not = random.nextBoolean() ? " NOT" : "";
        return switch (random.nextInt(14)) {
            case 0 -> name + " IS" + not + " NULL";
            case 1 -> name + not + " LIKE " + pick(PATTERNS);
            case 2 -> name + not + " IN (" + (isJms ? text() + ", " + text() : literal() + ", " + literal()) + ")";
            case 3 -> name + not + " BETWEEN " + number() + " AND " + number();
            case 4 -> name;
            case 5 -> literal() + pick(COMPARISONS) + name;
            case 6 -> name + pick(COMPARISONS) + name();
            // Arithmetic on text has ActiveMQ keep the message from all consumers.
            case 7 -> (isJms ? "n" : name) + pick(List.of(" + ", " - ", " * ", " / ")) + number() + pick(COMPARISONS) + number();
            case 8 -> isJms ? pick(List.of("JMSPriority = 4", "n % 2 = 1", "b > 1 /* OR */", "c = 0x7", "a > 7 / 2"))
                : name + not + " MATCHES " + pick(TOPICS);
            default -> name + pick(COMPARISONS) + literal();
        };
    }

    private String name() {
        String name = random.nextInt(12) == 0 ? Names.TYPE : pick(NAMES);
        return Names.isShared(name) ? name : isJms ? Names.property(name) : '"' + name + '"';
    }

    private String literal() {
        return switch (random.nextInt(8)) {
            case 0, 1 -> text();
            case 2 -> pick(isJms ? List.of("TRUE", "false") : List.of("TRUE", "false", "X'00'"));
            default -> number();
        };
    }

    private String text() {
        return Condition.quoted(pick(TEXTS));
    }

    private String number() {
        return random.nextInt(3) == 0 ? pick(DOUBLES).toString() : pick(INTEGERS).toString();
    }

    /** The properties of a message, in all of JMS's types. */
    Map<String, Object> properties() {
        List<Object> values = new ArrayList<>(List.of(Double.NaN, pick(DOUBLES), pick(DOUBLES).floatValue(),
            pick(INTEGERS).intValue(), pick(INTEGERS).shortValue(), pick(INTEGERS).byteValue()));
        Map<String, Object> properties = new LinkedHashMap<>();
        named(values).forEach((name, value) -> properties.put(random.nextBoolean() ? name : Names.property(name), value));
        properties.keySet().removeIf(name -> name.contains("MSType") && !name.equals(Names.TYPE));
        return properties;
    }

    /** The attributes of a notification, without what ActiveMQ gets wrong: NaN, -0.0, and text past U+FFFF. */
    Map<String, Object> attributes() {
        Map<String, Object> attributes =
            named(new ArrayList<>(List.of(new byte[1], pick(DOUBLES) + 0.0, pick(DOUBLES) + 0.0, pick(INTEGERS))));
        attributes.values().removeIf("😀"::equals);
        return attributes;
    }

    /** What a route might set. */
    Map<String, Object> set() {
        return Map.of("c", pick(List.of(pick(TEXTS), pick(INTEGERS), pick(DOUBLES), true)));
    }

    private Map<String, Object> named(List<Object> values) {
        values.addAll(List.of(pick(TEXTS), pick(TEXTS), pick(TEXTS), pick(INTEGERS), random.nextBoolean()));
        Map<String, Object> named = new LinkedHashMap<>();
        for (String name : NAMES) if (random.nextInt(3) > 0) named.put(name, pick(values));
        named.put("n", pick(INTEGERS));
        if (random.nextBoolean()) named.put(Names.TYPE, pick(TEXTS));
        return named;
    }
}
