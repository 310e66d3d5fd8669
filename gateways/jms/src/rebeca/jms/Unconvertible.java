package rebeca.jms;

/** One message cannot cross, and the stream goes on. */
final class Unconvertible extends Exception {
    private static final long serialVersionUID = 1;

    Unconvertible(String cause) {
        super(cause, null, false, false);
    }
}
