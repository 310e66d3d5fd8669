package rebeca.jms;

import static rebeca.jms.Bridge.*;

import com.sun.jna.Pointer;
import com.sun.jna.StringArray;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** rebeca-jms: runs a thread for each route, and tells the inbound ones the network's demand. */
public final class Gateway {
    private static final long STOP_MS = 5000;

    final Pointer bridge;
    final Provider provider;
    final ReplyAddresses replies = new ReplyAddresses();
    /** The selector that leaves out what has been in this site. */
    final String notFromHere;

    private final List<Route> routes = new ArrayList<>();
    private final Set<Route> connected = new HashSet<>();

    public static void main(String[] arguments) throws InterruptedException {
        // A route whose thread has died must not pass for one that works.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            if (error instanceof Error || thread.getName().matches("main|route .*")) Runtime.getRuntime().halt(1);
        });
        String[] argv = Stream.concat(Stream.of("rebeca-jms"), Stream.of(arguments)).toArray(String[]::new);
        int[] status = {0};
        try (StringArray texts = new StringArray(argv, "UTF-8")) {
            Pointer bridge = bridge_open("jms", argv.length, texts, status);
            System.exit(bridge == null ? status[0] : new Gateway(bridge).run());
        }
    }

    private Gateway(Pointer bridge) {
        this.bridge = bridge;
        provider = new Provider(new Table(bridge_config_table(bridge_config(bridge), "jms")));
        notFromHere = FilterToSelector.lacksListed(Names.VIA, bridge_site(bridge));
        for (long index = 0; index < bridge_route_count(bridge); index++) {
            Pointer route = bridge_route(bridge, index);
            routes.add(bridge_route_direction(route) == INBOUND ? new Inbound(this, route) : new Outbound(this, route));
        }
    }

    private int run() throws InterruptedException {
        int status = bridge_start(bridge);
        if (status != RUNNING) return status;
        tellDemand();
        List<Thread> threads = routes.stream().map(route -> new Thread(route, "route " + route.name)).toList();
        threads.forEach(Thread::start);
        for (int news; (news = bridge_wait(bridge, FOREVER)) != STOPPED; ) {
            if (news == DEMAND_CHANGED) tellDemand();
        }
        long deadline = System.nanoTime() / 1_000_000 + STOP_MS;
        for (Thread thread : threads) thread.join(Math.max(1, deadline - System.nanoTime() / 1_000_000));
        // JMS has no way to end a call to a provider that hangs. What it has not accepted comes again.
        if (threads.stream().noneMatch(Thread::isAlive)) bridge_close(bridge);
        return 0;
    }

    private void tellDemand() {
        List<byte[]> filters = new ArrayList<>();
        long[] length = {0};
        for (long index = 0, count = bridge_demand(bridge); index < count; index++) {
            filters.add(bridge_demand_code(bridge, index, length).getByteArray(0, (int) length[0]));
        }
        for (Route route : routes) {
            if (route instanceof Inbound inbound) inbound.setDemand(filters);
        }
    }

    boolean isStopped() {
        return bridge_is_stopped(bridge) != 0;
    }

    /** The peer is up while every route is connected. */
    synchronized void routeUp(Route route) {
        connected.add(route);
        if (connected.size() == routes.size()) bridge_peer_up(bridge);
    }

    synchronized void routeDown(Route route, String cause) {
        connected.remove(route);
        bridge_peer_down(bridge, cause);
    }
}
