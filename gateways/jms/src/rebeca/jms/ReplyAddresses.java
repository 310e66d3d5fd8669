package rebeca.jms;

import java.util.Map;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Queue;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;
import javax.jms.Topic;

/**
 * The destinations that messages have asked for replies at. JMS has no way from a name to a temporary one,
 * and a reply must not choose its destination freely.
 */
final class ReplyAddresses {
    static final String QUEUE = "queue://", TOPIC = "topic://";

    private final Map<String, Destination> known = new Recent<>(65_536);

    /** Gives the text that stands for it. */
    synchronized String add(Destination destination) throws JMSException {
        boolean isTemporary = destination instanceof TemporaryQueue || destination instanceof TemporaryTopic;
        String address = (isTemporary ? "temp-" : "") + (destination instanceof Queue queue
            ? QUEUE + queue.getQueueName() : TOPIC + ((Topic) destination).getTopicName());
        known.remove(address);
        known.put(address, destination);
        return address;
    }

    /** Gives null for anything that `add` has not given. */
    synchronized Destination find(Object address) {
        return known.get(address);
    }
}
