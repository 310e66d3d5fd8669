package rebeca.jms;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import javax.jms.Topic;

/**
 * A consumer whose selector can change, which JMS's cannot. On a topic the old and the new one overlap, so
 * that what both select is neither lost, doubled nor reordered.
 */
final class Selection {
    /** A consumer that is silent for this long has nothing more on its way. */
    private static final int QUIET_MS = 100;
    private static final int MAX_BACKLOG = 100_000;

    private final Session session;
    private final Destination source;
    private final String subscription, always;

    /** Null while nothing is selected. */
    private MessageConsumer consumer;
    private final Deque<Message> backlog = new ArrayDeque<>();
    /** The ids that the old consumer has delivered, and the new one may deliver again. */
    private final Set<String> delivered = new HashSet<>();

    /** `subscription` names a durable one, or is null. `always` is a part of every selector. */
    Selection(Session session, Destination source, String subscription, String always) {
        this.session = session;
        this.source = source;
        this.subscription = subscription;
        this.always = always;
    }

    /** Gives false if messages may have been lost. */
    boolean change(String selector) throws JMSException {
        MessageConsumer old = consumer;
        MessageConsumer next = selector.equals(Condition.FALSE) ? null : open(selector);
        boolean isWhole = old == null || next == null || !(source instanceof Topic) || takeOver(old, next);
        if (old != null) old.close();
        consumer = next;
        return isWhole;
    }

    private MessageConsumer open(String selector) throws JMSException {
        String whole = selector.equals(Condition.TRUE) ? always : selector + " AND " + always;
        return subscription == null ? session.createConsumer(source, whole)
            : session.createDurableSubscriber((Topic) source, subscription, whole, false);
    }

    /** Takes from `old` up to a message that `next` has too. What only `old` selects after that is not wanted. */
    private boolean takeOver(MessageConsumer old, MessageConsumer next) throws JMSException {
        List<Message> early = new ArrayList<>(), late = new ArrayList<>();
        Set<String> earlyIds = new HashSet<>(), lateIds = new HashSet<>();
        long deadline = System.nanoTime() + QUIET_MS * 1_000_000L;
        boolean hasMet = false, isQuiet = false;
        while (!hasMet && !isQuiet && backlog.size() + early.size() < MAX_BACKLOG) {
            Message message = old.receive(QUIET_MS / 10);
            isQuiet = message == null && System.nanoTime() - deadline > 0;
            if (message != null && !delivered.remove(message.getJMSMessageID())) {
                early.add(message);
                hasMet = isIn(lateIds, earlyIds, message);
            }
            while (late.size() < MAX_BACKLOG && (message = next.receiveNoWait()) != null) {
                late.add(message);
                hasMet |= isIn(earlyIds, lateIds, message);
            }
        }
        delivered.clear();
        for (Message message : early) {
            if (lateIds.contains(message.getJMSMessageID())) break;
            backlog.add(message);
            if (!hasMet && message.getJMSMessageID() != null) delivered.add(message.getJMSMessageID());
        }
        backlog.addAll(late);
        return hasMet || isQuiet;
    }

    /** Notes the message's id in `own`. A producer may have asked for none. */
    private static boolean isIn(Set<String> others, Set<String> own, Message message) throws JMSException {
        String id = message.getJMSMessageID();
        return id != null && own.add(id) && others.contains(id);
    }

    /** Has what is not acknowledged come again. */
    void recover() throws JMSException {
        session.recover();
    }

    /** Gives null if none has come within the timeout, which may be 0. */
    Message receive(int timeoutMs) throws JMSException {
        if (!backlog.isEmpty()) return backlog.remove();
        if (consumer == null) {
            LockSupport.parkNanos(timeoutMs * 1_000_000L);
            return null;
        }
        Message message;
        do {
            message = timeoutMs == 0 ? consumer.receiveNoWait() : consumer.receive(timeoutMs);
        } while (message != null && !delivered.isEmpty() && delivered.remove(message.getJMSMessageID()));
        return message;
    }
}
