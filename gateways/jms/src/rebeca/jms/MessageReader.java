package rebeca.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.ObjectMessage;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;

/** Makes notifications of messages, for one thread. docs/reference/gateway-jms.md has the mapping. */
final class MessageReader {
    private final ReplyAddresses replies;
    private final Map<String, String> attributeNames = new Recent<>(4096);

    MessageReader(ReplyAddresses replies) {
        this.replies = replies;
    }

    Notification read(Message message) throws JMSException, Unconvertible {
        if (message instanceof ObjectMessage || message instanceof StreamMessage) {
            throw new Unconvertible("its body is " + (message instanceof ObjectMessage ? "an object" : "a stream")
                + ", and only text, bytes and maps can cross");
        }
        Map<String, Object> attributes = new LinkedHashMap<>();
        for (Enumeration<?> names = message.getPropertyNames(); names.hasMoreElements(); ) {
            String name = (String) names.nextElement();
            if (name.equals(Names.VIA) || name.equals("JMSXDeliveryCount")) continue;
            Object value = message.getObjectProperty(name);
            if (value instanceof byte[]) throw new Unconvertible("the property " + name + " holds bytes");
            add(attributes, attributeNames.computeIfAbsent(name, Names::attribute), value);
        }
        addHeaders(attributes, message);
        if (message instanceof TextMessage text) {
            add(attributes, Names.BODY, "text");
            if (!isWellFormed(text.getText())) throw new Unconvertible("its body is not Unicode");
        } else if (message instanceof BytesMessage) {
            add(attributes, Names.BODY, "bytes");
        } else if (message instanceof MapMessage map) {
            add(attributes, Names.BODY, "map");
            for (Enumeration<?> names = map.getMapNames(); names.hasMoreElements(); ) {
                String name = (String) names.nextElement();
                add(attributes, Names.ENTRY_PREFIX + name, map.getObject(name));
            }
        }
        long expiration = message.getJMSExpiration();
        long timeToLive = expiration == 0 ? 0 : Math.max(1, expiration - System.currentTimeMillis());
        return new Notification(attributes, payload(message), message.getStringProperty(Names.VIA),
            message.getJMSPriority() > Message.DEFAULT_PRIORITY, timeToLive);
    }

    /** The body of a text or bytes message, and otherwise nothing. */
    static byte[] payload(Message message) throws JMSException {
        if (message instanceof TextMessage text && text.getText() != null) return text.getText().getBytes(UTF_8);
        if (!(message instanceof BytesMessage bytes)) return new byte[0];
        bytes.reset();
        byte[] payload = new byte[Math.toIntExact(bytes.getBodyLength())];
        bytes.readBytes(payload);
        return payload;
    }

    private void addHeaders(Map<String, Object> attributes, Message message) throws JMSException, Unconvertible {
        add(attributes, Names.CORRELATION_ID, message.getJMSCorrelationID());
        add(attributes, Names.TYPE, message.getJMSType());
        if (message.getJMSReplyTo() != null) {
            add(attributes, Names.REPLY_TO, replies.add(message.getJMSReplyTo()));
            // Such a requester knows its reply by this.
            if (message.getJMSCorrelationID() == null) add(attributes, Names.MESSAGE_ID, message.getJMSMessageID());
        }
        if (message.getJMSPriority() != Message.DEFAULT_PRIORITY) add(attributes, Names.PRIORITY, message.getJMSPriority());
        if (message.getJMSExpiration() != 0) add(attributes, Names.EXPIRATION, message.getJMSExpiration());
        if (message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT) add(attributes, Names.DELIVERY_MODE, "PERSISTENT");
    }

    private static void add(Map<String, Object> attributes, String name, Object value) throws Unconvertible {
        if (value == null) return;
        if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
            value = ((Number) value).longValue();
        } else if (value instanceof Float real) {
            value = real.doubleValue();
        } else if (value instanceof Character) {
            value = value.toString();
        } else if (!(value instanceof String || value instanceof Long || value instanceof Double
                || value instanceof Boolean || value instanceof byte[])) {
            throw new Unconvertible(name + " holds a " + value.getClass().getName());
        }
        if (!isWellFormed(name) || value instanceof String text && !isWellFormed(text)) {
            throw new Unconvertible(name + " is not Unicode");
        }
        if (attributes.put(name, value) != null) throw new Unconvertible("two of its parts become the attribute " + name);
    }

    /** Java would write half a surrogate pair as a question mark. */
    private static boolean isWellFormed(String text) {
        for (int at = 0; text != null && at < text.length(); at++) {
            if (Character.isSurrogate(text.charAt(at)) && Character.isBmpCodePoint(text.codePointAt(at++))) return false;
        }
        return true;
    }
}
