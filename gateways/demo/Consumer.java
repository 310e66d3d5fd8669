import java.util.Collections;
import java.util.Enumeration;
import java.util.Map;
import java.util.TreeMap;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import javax.naming.InitialContext;

/**
 * An ordinary JMS consumer, which knows nothing of Rebeca. It prints each message's properties with their types.
 *
 * <pre>java -Djava.naming.factory.initial=CLASS -Djava.naming.provider.url=URL Consumer TOPIC SELECTOR</pre>
 */
public class Consumer {
    public static void main(String[] arguments) throws Exception {
        Connection connection = ((ConnectionFactory) new InitialContext().lookup("ConnectionFactory")).createConnection();
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        MessageConsumer consumer = session.createConsumer(session.createTopic(arguments[0]), arguments[1]);
        connection.start();
        for (Message message; (message = consumer.receive()) != null; ) {
            Map<Object, String> properties = new TreeMap<>();
            for (Object name : Collections.list((Enumeration<?>) message.getPropertyNames())) {
                Object value = message.getObjectProperty((String) name);
                properties.put(name, value.getClass().getSimpleName() + " " + value);
            }
            System.out.println(properties);
        }
    }
}
