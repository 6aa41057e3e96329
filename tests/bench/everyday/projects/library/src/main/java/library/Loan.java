package library;

import java.time.LocalDate;
import java.time.temporal.ChronoUnit;

/** One copy of a book in the hands of a member. */
public final class Loan {
    private final Book book;
    private final String member;
    private LocalDate due;
    private int renewals;

    Loan(Book book, String member, LocalDate due) {
        this.book = book;
        this.member = member;
        this.due = due;
    }

    public Book book() {
        return book;
    }

    public String member() {
        return member;
    }

    public LocalDate due() {
        return due;
    }

    public int renewals() {
        return renewals;
    }

    /** How many days have passed since the due date, or 0 if it has not passed. */
    public int daysLate(LocalDate today) {
        return (int) Math.max(0, ChronoUnit.DAYS.between(due, today));
    }

    void extend(int days) {
        due = due.plusDays(days);
        renewals++;
    }
}
