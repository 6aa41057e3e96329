package library;

/** What a late return costs, in cents. */
public final class FeePolicy {
    private static final int GRACE_DAYS = 2;
    private static final int CENTS_PER_DAY = 25;

    private FeePolicy() {}

    /** The fee for a book that is so many days late. The first two days are free. */
    public static int lateFee(int daysLate) {
        return Math.max(0, daysLate - GRACE_DAYS) * CENTS_PER_DAY;
    }

    /** Writes an amount such as 1205 as "$12.05". */
    public static String format(int cents) {
        return String.format("$%d.%02d", cents / 100, cents % 100);
    }
}
