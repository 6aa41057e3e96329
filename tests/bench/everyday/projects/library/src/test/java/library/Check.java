package library;

import java.util.Objects;

/** Assertions shared by the tests. */
final class Check {
    private Check() {}

    static void equal(String what, Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError(what + ": expected " + expected + " but got " + actual);
        }
    }

    static void fails(String what, Class<? extends RuntimeException> expected, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            equal(what, expected, e.getClass());
            return;
        }
        throw new AssertionError(what + ": expected " + expected.getSimpleName());
    }
}
