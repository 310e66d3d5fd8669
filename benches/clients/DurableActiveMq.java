import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * ActiveMQ's side of the workload `durable`, which does as durable.h says: persistent messages to a
 * durable subscriber. A window is a transaction, which is how ActiveMQ shares a sync among messages.
 */
public class DurableActiveMq {
    static final int PAYLOAD_BYTES = 100;
    static final int BATCH = 1000;
    static long taken;

    public static void main(String[] arguments) {
        try {
            run(arguments[0], Long.parseLong(arguments[1]), Long.parseLong(arguments[2]),
                Long.parseLong(arguments[3]));
            System.exit(0);
        } catch (Exception error) {
            fail(error);
        }
    }

    static void fail(Object why) {
        System.err.println(why);
        System.exit(1);
    }

    static void run(String url, long window, long count, long rounds) throws Exception {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(url);
        factory.setWatchTopicAdvisories(false);
        factory.setCopyMessageOnSend(false);
        factory.getPrefetchPolicy().setDurableTopicPrefetch(20 * BATCH);
        Semaphore roundEnded = new Semaphore(0);

        Connection subscribing = factory.createConnection();
        subscribing.setClientID("bench");
        Session subscriber = subscribing.createSession(true, Session.SESSION_TRANSACTED);
        Topic topic = subscriber.createTopic("readings");
        subscriber.createDurableSubscriber(topic, "bench").setMessageListener(message -> {
            try {
                BytesMessage bytes = (BytesMessage) message;
                if (bytes.getBodyLength() != PAYLOAD_BYTES || bytes.readLong() != taken) {
                    fail("the subscriber: a message was lost, doubled or out of order");
                }
                if (++taken % BATCH == 0) subscriber.commit();
                if (taken % count == 0) roundEnded.release();
            } catch (JMSException error) {
                fail(error);
            }
        });
        subscribing.start();

        boolean isBatched = window > 1;
        Session publisher = factory.createConnection().createSession(isBatched, Session.AUTO_ACKNOWLEDGE);
        MessageProducer producer = publisher.createProducer(topic);
        producer.setDeliveryMode(DeliveryMode.PERSISTENT);
        long sent = 0;
        for (; rounds > 0; rounds--) {
            long started = System.nanoTime();
            do {
                BytesMessage message = publisher.createBytesMessage();
                message.writeBytes(ByteBuffer.allocate(PAYLOAD_BYTES).putLong(sent).array());
                producer.send(message);
                if (++sent % window == 0 && isBatched) publisher.commit();
            } while (sent % count != 0);
            if (!roundEnded.tryAcquire(60, TimeUnit.SECONDS)) fail("the subscriber: messages are missing");
            System.out.println((System.nanoTime() - started) * 1e-9);
        }
    }
}
