package rebeca.jms;

import java.util.Objects;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.JMSSecurityException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.apache.activemq.command.RemoveSubscriptionInfo;
import org.apache.activemq.filter.DestinationFilter;

/** ActiveMQ's news of consumers. No other class needs ActiveMQ's jars, and no other provider loads this one. */
final class Advisories {
    /** A consumer with a wildcard is announced under that, so one destination's own topic would not do. */
    private static final String ALL_CONSUMERS = "ActiveMQ.Advisory.Consumer.>";
    private static final int PATIENCE_MS = 5000;

    private final MessageConsumer news;
    private final ActiveMQDestination destination;
    private final Audience audience;

    private Advisories(MessageConsumer news, Destination destination, Audience audience) {
        this.news = news;
        this.destination = (ActiveMQDestination) destination;
        this.audience = audience;
    }

    /** Tells `audience` of all consumers that are there. Gives null if advisories are off or forbidden. */
    static Advisories open(Connection connection, Destination destination, Audience audience) throws JMSException {
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        connection.start();
        try {
            Advisories advisories = new Advisories(session.createConsumer(session.createTopic(ALL_CONSUMERS)), destination, audience);
            // Nothing marks the end of the list, but a new consumer is announced after it.
            Destination marker = session.createTemporaryTopic();
            session.createConsumer(marker).close();
            for (Message next; (next = advisories.news.receive(PATIENCE_MS)) != null; ) {
                Object data = ((ActiveMQMessage) next).getDataStructure();
                if (data instanceof ConsumerInfo info && marker.equals(info.getDestination())) return advisories;
                advisories.read(data);
            }
        } catch (JMSSecurityException error) {
            // The route works without.
        }
        session.close();
        return null;
    }

    /** Whether there was news. */
    boolean poll() throws JMSException {
        boolean hasNews = false;
        for (Message next; (next = news.receiveNoWait()) != null; hasNews = true) {
            read(((ActiveMQMessage) next).getDataStructure());
        }
        return hasNews;
    }

    private void read(Object data) {
        if (data instanceof ConsumerInfo info) {
            if (info.isBrowser() || !DestinationFilter.parseFilter(info.getDestination()).matches(destination)) return;
            String subscription = info.isDurable() ? info.getClientId() + "/" + info.getSubscriptionName() : null;
            audience.arrive(info.getConsumerId().toString(), subscription, Objects.toString(info.getSelector(), ""));
        } else if (data instanceof RemoveInfo info) {
            audience.leave(info.getObjectId().toString());
        } else if (data instanceof RemoveSubscriptionInfo info) {
            audience.unsubscribe(info.getClientId() + "/" + info.getSubscriptionName());
        }
    }
}
