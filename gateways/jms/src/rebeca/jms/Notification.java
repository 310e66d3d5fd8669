package rebeca.jms;

import java.util.Map;

/**
 * Each attribute is a Boolean, Long, Double, String or byte[]. `via` may be null, and a time to live of 0
 * has no end.
 */
record Notification(Map<String, Object> attributes, byte[] payload, String via, boolean isUrgent, long timeToLiveMs) {}
