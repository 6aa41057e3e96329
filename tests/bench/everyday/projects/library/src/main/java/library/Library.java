package library;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The catalogue, the members and the open loans of one branch.
 *
 * <p>An unknown book or member causes an {@link IllegalArgumentException}, and a request that
 * breaks a lending rule causes an {@link IllegalStateException}. Methods that depend on the date
 * take it as an argument, so that the desk can enter returns from the night box the next morning.
 */
public class Library {
    private static final int LOAN_DAYS = 21;
    private static final int MAX_LOANS = 3;
    private static final int MAX_RENEWALS = 2;

    private final Map<String, Book> books = new HashMap<>();
    private final Map<String, Integer> copies = new HashMap<>();
    private final Map<String, Integer> balances = new HashMap<>();
    private final List<Loan> loans = new ArrayList<>();

    /** Adds copies of a book, on top of any that the library already owns. */
    public void addBook(Book book, int count) {
        if (count < 1) {
            throw new IllegalArgumentException("count must be at least 1");
        }
        books.put(book.isbn(), book);
        copies.merge(book.isbn(), count, Integer::sum);
    }

    /** Signs up a member. Doing so again changes nothing. */
    public void register(String member) {
        balances.putIfAbsent(member, 0);
    }

    /** Returns the books whose title contains the text, ignoring case, sorted by title. */
    public List<Book> search(String text) {
        String wanted = text.toLowerCase();
        return books.values().stream()
                .filter(book -> book.title().toLowerCase().contains(wanted))
                .sorted(Comparator.comparing(Book::title))
                .toList();
    }

    /** Returns how many copies of a book are on the shelf. */
    public int availableCopies(String isbn) {
        Book book = requireBook(isbn);
        int lent = 0;
        for (Loan loan : loans) {
            if (loan.book().isbn().equals(book.isbn())) {
                lent++;
            }
        }
        return copies.get(isbn) - lent;
    }

    /** Lends a book for the usual three weeks. */
    public Loan checkOut(String isbn, String member, LocalDate today) {
        return checkOut(isbn, member, today, LOAN_DAYS);
    }

    /**
     * Lends a book for a given number of days.
     *
     * @return the new loan
     * @throws IllegalStateException if no copy is on the shelf or the member has too many books
     */
    public Loan checkOut(String isbn, String member, LocalDate today, int days) {
        Book book = requireBook(isbn);
        if (loansOf(member).size() >= MAX_LOANS) {
            throw new IllegalStateException(member + " already has " + MAX_LOANS + " books");
        }
        if (availableCopies(isbn) == 0) {
            throw new IllegalStateException("no copy of " + book.title() + " is available");
        }
        Loan loan = new Loan(book, member, today.plusDays(days));
        loans.add(loan);
        return loan;
    }

    /**
     * Moves the due date of a loan three weeks on.
     *
     * @return the new due date
     * @throws IllegalStateException if the loan has been renewed too often
     */
    public LocalDate renew(String isbn, String member) {
        Loan loan = requireLoan(isbn, member);
        if (loan.renewals() >= MAX_RENEWALS) {
            throw new IllegalStateException("no renewals left");
        }
        loan.extend(LOAN_DAYS);
        return loan.due();
    }

    /**
     * Takes a book back and adds any late fee to what the member owes.
     *
     * @return the fee in cents, which is 0 for a book that is on time
     */
    public int checkIn(String isbn, String member, LocalDate today) {
        Loan loan = requireLoan(isbn, member);
        loans.remove(loan);
        int fee = FeePolicy.lateFee(loan.daysLate(today));
        balances.merge(member, fee, Integer::sum);
        return fee;
    }

    /** Returns the open loans of a member, in the order in which they were made. */
    public List<Loan> loansOf(String member) {
        requireMember(member);
        return loans.stream().filter(loan -> loan.member().equals(member)).toList();
    }

    /** Returns the loans that are past their due date, longest overdue first. */
    public List<Loan> overdueLoans(LocalDate today) {
        return loans.stream()
                .filter(loan -> loan.daysLate(today) > 0)
                .sorted(Comparator.comparing(Loan::due))
                .toList();
    }

    /** Returns what a member owes for books returned late, in cents. */
    public int balanceOf(String member) {
        requireMember(member);
        return balances.get(member);
    }

    /** Returns a member's account as text: a line for each open loan, then what they owe. */
    public String statement(String member) {
        StringBuilder text = new StringBuilder();
        for (Loan loan : loansOf(member)) {
            text.append(loan.book().label()).append(", due ").append(loan.due()).append('\n');
        }
        text.append("Owed: ").append(FeePolicy.format(balanceOf(member))).append('\n');
        return text.toString();
    }

    private Book requireBook(String isbn) {
        Book book = books.get(isbn);
        if (book == null) {
            throw new IllegalArgumentException("unknown book: " + isbn);
        }
        return book;
    }

    private void requireMember(String member) {
        if (!balances.containsKey(member)) {
            throw new IllegalArgumentException("unknown member: " + member);
        }
    }

    /** Finds the member's oldest open loan of a book. */
    private Loan requireLoan(String isbn, String member) {
        Book book = requireBook(isbn);
        for (Loan loan : loansOf(member)) {
            if (loan.book().isbn().equals(isbn)) {
                return loan;
            }
        }
        throw new IllegalStateException(member + " has not borrowed " + book.title());
    }
}
