package rebeca.jms;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.InvalidSelectorException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.Topic;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * Has a running ActiveMQ and the library each judge random messages by random conditions, and fails if a
 * translation loses one. For each direction it prints how many pairs there were, were wanted, and crossed.
 *
 * <pre>SelectorCheck URL FIRST_SEED ROUNDS</pre>
 */
public final class SelectorCheck {
    private static final int CONDITIONS = 400, MESSAGES = 60;

    static native int rebeca_open(Pointer options, long[] broker);
    static native int rebeca_subscribe(long broker, String filter, Pointer callback, Pointer user, long[] id);
    static native int rebeca_publish(long broker, long attributes, long count, long payload, long length, int timeoutMs);
    static native int rebeca_receive(long broker, long id, Pointer buffer, long capacity, Pointer needed,
        long[] notification, int timeoutMs);
    static native int rebeca_filter_matches(Filters.Filter filter, long notification, byte[] answer);

    private final Session session;
    private final Layout layout = new Layout();
    private final long[] broker = {0}, everything = {0};
    private final List<Memory> buffers = new ArrayList<>();
    private final List<Message> messages = new ArrayList<>();
    private final List<Notification> contents = new ArrayList<>();
    private final List<Long> notifications = new ArrayList<>();
    private long pairs, wanted, crossed;

    public static void main(String[] arguments) throws Exception {
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        Native.register("rebeca-bridge");
        // So that all consumers get their messages in one order.
        Connection connection = new ActiveMQConnectionFactory(arguments[0]
            + "?jms.dispatchAsync=false&jms.alwaysSessionAsync=false&jms.watchTopicAdvisories=false").createConnection();
        connection.start();
        long first = Long.parseLong(arguments[1]), end = first + Long.parseLong(arguments[2]);
        SelectorCheck check = new SelectorCheck(connection.createSession(false, Session.DUPS_OK_ACKNOWLEDGE));
        for (long seed = first; seed < end; seed++) check.inbound(new Samples(seed, false));
        check.report("inbound");
        for (long seed = first; seed < end; seed++) check.outbound(new Samples(seed, true));
        check.report("outbound");
        connection.close();
    }

    private SelectorCheck(Session session) {
        this.session = session;
        succeed(rebeca_open(null, broker));
        succeed(rebeca_subscribe(broker[0], "TRUE", null, null, everything));
    }

    private void inbound(Samples samples) throws Exception {
        clear();
        for (int count = 0; count < MESSAGES; count++) {
            Message message = session.createMessage();
            for (Map.Entry<String, Object> property : samples.properties().entrySet()) {
                if (property.getKey().equals(Names.TYPE)) message.setJMSType((String) property.getValue());
                else message.setObjectProperty(property.getKey(), property.getValue());
            }
            add(message);
        }
        Map<String, Object> set = samples.set();
        List<String> filters = new ArrayList<>(), selectors = new ArrayList<>();
        while (filters.size() < CONDITIONS) {
            String filter = samples.condition(2);
            filters.add(filter);
            selectors.add(new FilterToSelector(set).translate(List.of(compile(filter))));
        }
        List<BitSet> selected = select(selectors);
        for (Message message : messages) {
            Notification content = new MessageReader(new ReplyAddresses()).read(message);
            content.attributes().putAll(set);
            add(content);
        }
        for (int at = 0; at < CONDITIONS; at++) {
            if (selected.get(at) == null) throw new AssertionError("ActiveMQ refuses " + selectors.get(at));
            compare(filters.get(at), match(filters.get(at)), selectors.get(at), selected.get(at));
        }
    }

    private void outbound(Samples samples) throws Exception {
        clear();
        for (int count = 0; count < MESSAGES; count++) {
            Notification content = new Notification(samples.attributes(), new byte[0], "rebeca", false, 0);
            add(new MessageWriter(new ReplyAddresses(), MessageWriter.Body.AUTO).write(session, content).message());
            add(content);
        }
        List<String> selectors = new ArrayList<>();
        while (selectors.size() < CONDITIONS) selectors.add(samples.condition(2));
        List<BitSet> selected = select(selectors);
        for (int at = 0; at < CONDITIONS; at++) {
            String filter = new SelectorToFilter(name -> false).translate(selectors.get(at));
            if (selected.get(at) != null) compare(selectors.get(at), selected.get(at), filter, match(filter));
        }
    }

    private void compare(String original, BitSet asked, String translated, BitSet passed) {
        pairs += MESSAGES;
        wanted += asked.cardinality();
        crossed += passed.cardinality();
        asked.andNot(passed);
        if (asked.isEmpty()) return;
        throw new AssertionError(original + "\nbecame " + translated + "\nwhich loses "
            + contents.get(asked.nextSetBit(0)).attributes() + "\nas " + messages.get(asked.nextSetBit(0)));
    }

    private void report(String direction) {
        System.out.println(direction + " " + pairs + " " + wanted + " " + crossed);
        pairs = wanted = crossed = 0;
    }

    private void clear() {
        List.of(buffers, messages, contents, notifications).forEach(List::clear);
    }

    private void add(Message message) throws JMSException {
        message.setIntProperty("index", messages.size());
        messages.add(message);
    }

    private void add(Notification content) {
        contents.add(content);
        Layout.Encoded encoded = layout.encode(content);
        succeed(rebeca_publish(broker[0], encoded.attributes(), encoded.count(), 0, 0, Bridge.FOREVER));
        Memory buffer = new Memory(4096);
        long[] notification = {0};
        succeed(rebeca_receive(broker[0], everything[0], buffer, buffer.size(), null, notification, Bridge.FOREVER));
        buffers.add(buffer);
        notifications.add(notification[0]);
    }

    /** The messages that the server sends for each selector, or null if it is refused. `messages` become as they arrive. */
    private List<BitSet> select(List<String> selectors) throws JMSException {
        Topic topic = session.createTemporaryTopic();
        List<MessageConsumer> consumers = new ArrayList<>();
        for (String selector : selectors) {
            try {
                consumers.add(session.createConsumer(topic, selector));
            } catch (InvalidSelectorException error) {
                consumers.add(null);
            }
        }
        MessageConsumer last = session.createConsumer(topic);
        MessageProducer producer = session.createProducer(topic);
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        for (Message message : messages) producer.send(message);
        producer.send(session.createMessage());
        for (int count = 0; count <= MESSAGES; count++) {
            Message received = last.receive(20_000);
            if (received == null) throw new AssertionError("ActiveMQ has dropped a message");
            if (count < MESSAGES) messages.set(count, received);
        }
        last.close();

        List<BitSet> selected = new ArrayList<>();
        for (MessageConsumer consumer : consumers) {
            BitSet indexes = consumer == null ? null : new BitSet();
            for (Message next; consumer != null && (next = consumer.receiveNoWait()) != null; ) {
                if (next.propertyExists("index")) indexes.set(next.getIntProperty("index"));
            }
            if (consumer != null) consumer.close();
            selected.add(indexes);
        }
        return selected;
    }

    private BitSet match(String text) {
        Filters.Filter filter = Filters.Filter.of(compile(text));
        byte[] answer = {0};
        BitSet matched = new BitSet();
        for (int at = 0; at < MESSAGES; at++) {
            succeed(rebeca_filter_matches(filter, notifications.get(at), answer));
            matched.set(at, answer[0] != 0);
        }
        return matched;
    }

    private static byte[] compile(String filter) {
        byte[] code = Filters.compile(filter);
        if (code == null) throw new AssertionError("Rebeca refuses " + filter);
        return code;
    }

    private static void succeed(int status) {
        if (status != 0) throw new AssertionError("the library gives the status " + status);
    }
}
