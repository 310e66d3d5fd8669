package rebeca.jms;

import static rebeca.jms.Bridge.*;

import com.sun.jna.Pointer;
import java.util.Map;
import java.util.stream.Stream;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.Topic;
import javax.naming.NamingException;

/** A route has a connection of its own, so that a destination which pushes back holds up no other. */
abstract class Route implements Runnable {
    /** How long a route waits for a message before it looks at everything else. */
    static final int POLL_MS = 50;
    /** A connection that ends sooner counts as a failure, so that a provider which ends each is not stormed. */
    private static final long STEADY_NS = 2_000_000_000L;

    final Gateway gateway;
    final Pointer route;
    final long address;
    final Table table;
    final String name;
    final boolean isReliable;
    final int window;
    final Map<String, Object> set;
    /** At most one of these is not null. */
    final String topic, queue;

    private final boolean isLookedUp;
    private volatile JMSException failure;
    private String lastCause;
    /** When the present connection was set up, by `System.nanoTime`, or null. */
    private Long readyAt;

    Route(Gateway gateway, Pointer route) {
        this.gateway = gateway;
        this.route = route;
        address = Pointer.nativeValue(route);
        table = new Table(bridge_route_config(route));
        name = bridge_route_name(route);
        isReliable = bridge_route_is_reliable(route) != 0;
        window = bridge_route_window(route);
        set = table.attributes("set");
        topic = table.text("topic", null);
        queue = table.text("queue", null);
        isLookedUp = table.truth("lookup", false);
        if (topic != null && queue != null) table.error("queue", "a route has a `topic` or a `queue`, not both");
        Stream.of("topic", "queue").filter(key -> "".equals(table.text(key, null)))
            .forEach(key -> table.error(key, "the name is empty"));
    }

    /** Moves messages for as long as `goesOn` says, and calls `ready` once it is set up. */
    abstract void serve(Connection connection) throws JMSException, NamingException;

    /** Waits before the next attempt to connect. */
    void pause(int failures) {
        bridge_pause(gateway.bridge, failures);
    }

    /** The id that each connection is to have, or null. */
    String clientId() {
        return null;
    }

    @Override
    public final void run() {
        for (int failures = 0; !gateway.isStopped(); ) {
            Connection connection = null;
            readyAt = null;
            try {
                connection = gateway.provider.connect();
                failure = null;
                if (clientId() != null) connection.setClientID(clientId());
                connection.setExceptionListener(error -> failure = error);
                serve(connection);
            } catch (JMSException | NamingException | RuntimeException error) {
                fail(gateway.provider.describe(failure == null ? error : failure));
            }
            if (readyAt != null && System.nanoTime() - readyAt > STEADY_NS) failures = 0;
            close(connection);
            if (!gateway.isStopped()) pause(failures++);
        }
    }

    /** Routes that fail for different causes must not take turns in the log. */
    private void fail(String cause) {
        if (!cause.equals(lastCause)) gateway.routeDown(this, cause);
        lastCause = cause;
        failure = null;
    }

    private static void close(Connection connection) {
        try {
            if (connection != null) connection.close();
        } catch (JMSException | RuntimeException error) {
            // A broken connection says so once more.
        }
    }

    final void ready() {
        readyAt = System.nanoTime();
        lastCause = null;
        gateway.routeUp(this);
    }

    final boolean goesOn() throws JMSException {
        JMSException error = failure;
        if (error != null) throw error;
        return !gateway.isStopped();
    }

    final Destination destination(Session session) throws JMSException, NamingException {
        return topic == null ? queue(session, queue)
            : isLookedUp ? gateway.provider.lookUp(topic, Topic.class) : session.createTopic(topic);
    }

    final Queue queue(Session session, String name) throws JMSException, NamingException {
        return isLookedUp ? gateway.provider.lookUp(name, Queue.class) : session.createQueue(name);
    }

    final void log(int level, String message) {
        bridge_log(gateway.bridge, level, "route " + name + ": " + message.replace('\0', ' '));
    }
}
