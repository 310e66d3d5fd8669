package rebeca.jms;

import static rebeca.jms.Condition.TRUE;
import static rebeca.jms.Condition.all;
import static rebeca.jms.Condition.any;
import static rebeca.jms.Condition.not;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns a consumer's selector into a filter that matches every notification whose message it would take.
 * The languages look alike, but only a test of one name against constants means the same in both. Any other
 * counts as true, once the negations have been moved down to it.
 */
final class SelectorToFilter {
    private static final int MAX_DEPTH = 30;
    private static final Pattern TOKEN = Pattern.compile(
        "(?<skipped>\\s++|--[^\\r\\n]*+[\\r\\n]|/\\*.*?\\*/)"
            + "|(?<word>[a-z_$][\\w$]*+)"
            + "|(?<number>0x\\p{XDigit}++|(?:\\d++\\.?+\\d*+|\\.\\d++)(?:e[+-]?\\d++)?+l?)"
            + "|(?<text>(?:'[^']*+')++)"
            + "|<>|<=|>=|[-+*/%=<>(),]",
        Pattern.CASE_INSENSITIVE | Pattern.DOTALL);

    /** Over the kinds of the tokens. */
    private static final Pattern ONE_NAME = Pattern.compile(
        "name(?: (?:=|<>|<=?|>=?) value| (?:NOT )?(?:BETWEEN value AND value"
            + "|IN \\( value(?: , value)*+ \\)|LIKE value(?: ESCAPE value)?))?");
    private static final Pattern NAME_LAST = Pattern.compile("value (?:=|<>|<=?|>=?) name");

    /** `kind` is "name", "value", "opaque" for either if a filter would read it otherwise, or else the text. */
    private record Token(String kind, String text) {}

    private final Predicate<String> isAdded;

    /** `isAdded` tells the attributes that the gateway adds, of which the notification knows nothing. */
    SelectorToFilter(Predicate<String> isAdded) {
        this.isAdded = isAdded;
    }

    /** No selector is null or blank. */
    String translate(String selector) {
        List<Token> tokens = new ArrayList<>();
        Matcher next = TOKEN.matcher(selector == null ? "" : selector);
        while (next.regionStart() < next.regionEnd()) {
            if (!next.lookingAt()) return TRUE;
            if (next.group("skipped") == null) add(tokens, next);
            next.region(next.end(), next.regionEnd());
        }
        return condition(tokens, false, 0);
    }

    private void add(List<Token> tokens, Matcher found) {
        String text = found.group();
        if (found.group("word") != null) {
            tokens.add(word(text));
        } else if (found.group("text") != null) {
            // A filter is passed as a C string, in UTF-8.
            boolean isWhole = text.codePoints().noneMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE);
            tokens.add(new Token(isWhole ? "value" : "opaque", text));
        } else if (found.group("number") != null) {
            // A sign that was an operator leaves two operands side by side, which fit no test.
            boolean isSigned = !tokens.isEmpty() && tokens.get(tokens.size() - 1).kind.matches("[-+]");
            String sign = isSigned ? tokens.remove(tokens.size() - 1).text : "";
            tokens.add(new Token(isExact(sign, text) ? "value" : "opaque", sign + text));
        } else {
            tokens.add(new Token(text, text));
        }
    }

    private Token word(String word) {
        String upper = word.toUpperCase(Locale.ROOT);
        if (upper.equals("TRUE") || upper.equals("FALSE")) return new Token("value", upper);
        if (Names.isKeyword(word)) return new Token(upper, upper);
        String name = Names.attribute(word);
        boolean isAttribute = Names.isShared(word) || !word.startsWith("JMS") && Names.property(name).equals(word)
            && !name.startsWith("JMS") && !name.startsWith(Names.ENTRY_PREFIX)
            && !name.endsWith(Names.BASE64_SUFFIX) && name.chars().allMatch(c -> c > 0 && c < 0xd800);
        return new Token(isAttribute && !isAdded.test(name) ? "name" : "opaque", Condition.name(name));
    }

    /** From 2^53, JMS rounds. Hex and octal wrap at 32 bits, and ActiveMQ tells -0.0 from 0. */
    private static boolean isExact(String sign, String number) {
        if (number.matches("(?i)0[\\dxl].*") || number.matches("(?i).*[.e].*l")) return false;
        double size = Double.parseDouble(number.replaceAll("[lL]", ""));
        return size < 0x1p53 && !(size == 0 && sign.equals("-"));
    }

    private String condition(List<Token> tokens, boolean isNegated, int depth) {
        if (depth > MAX_DEPTH) return TRUE;
        for (String operator : List.of("OR", "AND")) {
            List<List<Token>> operands = split(tokens, operator);
            if (operands.size() == 1) continue;
            List<String> parts = new ArrayList<>();
            for (List<Token> operand : operands) parts.add(condition(operand, isNegated, depth + 1));
            return operator.equals("OR") != isNegated ? any(parts) : all(parts);
        }
        if (isParenthesized(tokens)) return condition(tokens.subList(1, tokens.size() - 1), isNegated, depth + 1);
        if (tokens.size() > 1 && tokens.get(0).kind.equals("NOT")) {
            // To ActiveMQ, `NOT x IS NULL` is `(NOT x) IS NULL`.
            List<Token> rest = tokens.subList(1, tokens.size());
            return rest.size() == 1 || isParenthesized(rest) ? condition(rest, !isNegated, depth + 1) : TRUE;
        }
        return test(tokens, isNegated);
    }

    private static String test(List<Token> tokens, boolean isNegated) {
        String shape = String.join(" ", tokens.stream().map(Token::kind).toList());
        String text = String.join(" ", tokens.stream().map(Token::text).toList());
        String test = isNegated ? not(text) : text;
        if (ONE_NAME.matcher(shape).matches()) return test;
        if (NAME_LAST.matcher(shape).matches()) {
            // To ActiveMQ, `7 = x` is false rather than unknown if x is missing.
            boolean takesMissing = tokens.get(1).kind.equals(isNegated ? "=" : "<>");
            return takesMissing ? any(List.of(test, missing(tokens.get(2)))) : test;
        }
        if (shape.equals(isNegated ? "name IS NOT NULL" : "name IS NULL")) return missing(tokens.get(0));
        return shape.equals(isNegated ? "name IS NULL" : "name IS NOT NULL") ? test : TRUE;
    }

    /** An attribute with bytes becomes a property of another name. */
    private static String missing(Token name) {
        return any(List.of(name.text + " IS NULL", name.text + " >= X''"));
    }

    private static List<List<Token>> split(List<Token> tokens, String operator) {
        List<List<Token>> operands = new ArrayList<>();
        int open = 0, start = 0;
        boolean isInBetween = false;
        for (int at = 0; at < tokens.size(); at++) {
            String kind = tokens.get(at).kind;
            open += nesting(kind);
            if (open != 0) continue;
            if (kind.equals(isInBetween ? "AND" : "BETWEEN")) {
                isInBetween = !isInBetween;
            } else if (kind.equals(operator)) {
                operands.add(tokens.subList(start, at));
                start = at + 1;
            }
        }
        operands.add(tokens.subList(start, tokens.size()));
        return operands;
    }

    private static boolean isParenthesized(List<Token> tokens) {
        int open = 0;
        for (int at = 0; at < tokens.size(); at++) {
            open += nesting(tokens.get(at).kind);
            if (open <= 0) return open == 0 && at > 0 && at == tokens.size() - 1;
        }
        return false;
    }

    private static int nesting(String kind) {
        return kind.equals("(") ? 1 : kind.equals(")") ? -1 : 0;
    }
}
