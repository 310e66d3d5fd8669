package rebeca.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageFormatException;
import javax.jms.Session;

/** Makes messages of notifications, for one thread. docs/reference/gateway-jms.md has the mapping. */
final class MessageWriter {
    /** In the order of `CHOICES`. */
    enum Body { AUTO, TEXT, BYTES, MAP, NONE }

    static final String CHOICES = "auto|text|bytes|map";

    /** A message with the headers that only sending can set. A time to live of 0 has no end. */
    record Letter(Message message, int deliveryMode, int priority, long timeToLiveMs) {}

    private final ReplyAddresses replies;
    private final Body body;
    private final Map<String, String> propertyNames = new Recent<>(4096);

    MessageWriter(ReplyAddresses replies, Body body) {
        this.replies = replies;
        this.body = body;
    }

    /** Gives null if it has expired. */
    Letter write(Session session, Notification notification) throws JMSException, Unconvertible {
        Message message = withBody(session, notification);
        int mode = DeliveryMode.NON_PERSISTENT;
        int priority = notification.isUrgent() ? 9 : Message.DEFAULT_PRIORITY;
        long timeToLive = notification.timeToLiveMs();
        for (var attribute : notification.attributes().entrySet()) {
            String name = attribute.getKey();
            Object value = attribute.getValue();
            if (value == null) throw new Unconvertible(name + " has a type that this version does not know");
            switch (name) {
                case Names.BODY, Names.DESTINATION, Names.MESSAGE_ID -> { }
                case Names.CORRELATION_ID -> message.setJMSCorrelationID(text(name, value));
                case Names.TYPE -> message.setJMSType(text(name, value));
                case Names.REPLY_TO -> setReplyTo(session, message, text(name, value));
                case Names.PRIORITY -> priority = (int) integer(name, value, 9);
                case Names.DELIVERY_MODE -> mode = deliveryMode(value);
                case Names.EXPIRATION -> {
                    long expiration = integer(name, value, Long.MAX_VALUE);
                    timeToLive = expiration == 0 ? 0 : expiration - System.currentTimeMillis();
                    if (expiration != 0 && timeToLive <= 0) return null;
                }
                default -> add(message, name, value);
            }
        }
        message.setStringProperty(Names.VIA, notification.via());
        return new Letter(message, mode, priority, timeToLive);
    }

    private Message withBody(Session session, Notification notification) throws JMSException, Unconvertible {
        byte[] payload = notification.payload();
        switch (body == Body.AUTO ? bodyOf(notification) : body) {
            case TEXT:
                try {
                    return session.createTextMessage(UTF_8.newDecoder().decode(ByteBuffer.wrap(payload)).toString());
                } catch (CharacterCodingException error) {
                    throw new Unconvertible("its payload is not UTF-8, as a text message has to be");
                }
            case BYTES:
                BytesMessage bytes = session.createBytesMessage();
                bytes.writeBytes(payload);
                return bytes;
            case MAP:
                MapMessage map = session.createMapMessage();
                if (payload.length > 0) map.setBytes("payload", payload);
                return map;
            default:
                return session.createMessage();
        }
    }

    private static Body bodyOf(Notification notification) throws Unconvertible {
        Object named = notification.attributes().get(Names.BODY);
        if (named == null) return notification.payload().length > 0 ? Body.BYTES : Body.NONE;
        return switch (text(Names.BODY, named)) {
            case "text" -> Body.TEXT;
            case "bytes" -> Body.BYTES;
            case "map" -> Body.MAP;
            default -> throw new Unconvertible(Names.BODY + " has to be 'text', 'bytes' or 'map'");
        };
    }

    private void add(Message message, String name, Object value) throws JMSException, Unconvertible {
        // JMS reads an int as a long, but not a long as an int.
        if (value instanceof Long integer && integer == integer.intValue()) value = integer.intValue();
        if (message instanceof MapMessage map) {
            boolean isEntry = name.startsWith(Names.ENTRY_PREFIX);
            String entry = isEntry ? name.substring(Names.ENTRY_PREFIX.length()) : name;
            if (isEntry || body == Body.MAP) {
                if (entry.isEmpty() || map.itemExists(entry)) throw new Unconvertible(name + " has no place in the map");
                map.setObject(entry, value);
                if (isEntry || value instanceof byte[]) return;
            }
        }
        if (value instanceof byte[] bytes) {
            name += Names.BASE64_SUFFIX;
            value = Base64.getEncoder().encodeToString(bytes);
        }
        try {
            message.setObjectProperty(propertyNames.computeIfAbsent(name, Names::property), value);
        } catch (MessageFormatException | RuntimeException error) {
            throw new Unconvertible("the provider refuses the property " + name + ": " + error.getMessage());
        }
    }

    /** What names no destination here, as another provider's temporary queue, goes on as a property. */
    private void setReplyTo(Session session, Message message, String address) throws JMSException, Unconvertible {
        Destination known = replies.find(address);
        if (known != null) {
            message.setJMSReplyTo(known);
        } else if (address.matches("(queue|topic)://[\\w./-]+")) {
            String name = address.substring(ReplyAddresses.QUEUE.length());
            boolean isQueue = address.startsWith(ReplyAddresses.QUEUE);
            message.setJMSReplyTo(isQueue ? session.createQueue(name) : session.createTopic(name));
        } else {
            add(message, Names.REPLY_TO, address);
        }
    }

    private static int deliveryMode(Object value) throws Unconvertible {
        if (value.equals("PERSISTENT")) return DeliveryMode.PERSISTENT;
        if (value.equals("NON_PERSISTENT")) return DeliveryMode.NON_PERSISTENT;
        throw new Unconvertible(Names.DELIVERY_MODE + " has to be 'PERSISTENT' or 'NON_PERSISTENT'");
    }

    private static String text(String name, Object value) throws Unconvertible {
        if (value instanceof String text) return text;
        throw new Unconvertible(name + " has to be text");
    }

    private static long integer(String name, Object value, long most) throws Unconvertible {
        if (value instanceof Long integer && integer >= 0 && integer <= most) return integer;
        throw new Unconvertible(name + " has to be an integer from 0 to " + most);
    }
}
