import java.io.BufferedReader;
import java.io.InputStreamReader;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * ActiveMQ's own client, set up as the gateway does it. A producer sends a round for each line of its input, and a
 * consumer prints a line after each round.
 *
 * <pre>Load produce|consume URL TOPIC MESSAGES_IN_A_ROUND</pre>
 */
public class Load {
    public static void main(String[] arguments) throws Exception {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(arguments[1]);
        factory.setCopyMessageOnSend(false);
        factory.setAlwaysSessionAsync(false);
        Connection connection = factory.createConnection();
        Session session = connection.createSession(false, Session.DUPS_OK_ACKNOWLEDGE);
        Topic topic = session.createTopic(arguments[2]);
        int count = Integer.parseInt(arguments[3]);
        connection.start();
        if (arguments[0].equals("produce")) produce(session, topic, count);
        else consume(session.createConsumer(topic, "n >= 0"), count);
        connection.close();
    }

    static void produce(Session session, Topic topic, int count) throws Exception {
        MessageProducer producer = session.createProducer(topic);
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
        byte[] payload = "x".repeat(64).getBytes();
        System.out.println("ready");
        while (orders.readLine() != null) {
            for (int n = 0; n < count; n++) {
                BytesMessage message = session.createBytesMessage();
                message.setIntProperty("n", n);
                message.setStringProperty("room", "lab");
                message.setDoubleProperty("temp", 21.5);
                message.writeBytes(payload);
                producer.send(message);
            }
        }
    }

    static void consume(MessageConsumer consumer, int count) throws Exception {
        byte[] payload = new byte[64];
        for (System.out.println("ready"); ; System.out.println("round")) {
            for (int n = 0; n < count; n++) {
                BytesMessage message = (BytesMessage) consumer.receive();
                boolean isWhole = message.getIntProperty("n") == n && message.getStringProperty("room").equals("lab")
                    && message.getDoubleProperty("temp") == 21.5 && message.readBytes(payload) == payload.length;
                if (isWhole) continue;
                System.err.println("a message was lost, changed or out of order");
                System.exit(1);
            }
        }
    }
}
