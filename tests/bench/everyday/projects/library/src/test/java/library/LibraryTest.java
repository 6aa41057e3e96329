package library;

import java.time.LocalDate;

public class LibraryTest {
    private static final LocalDate TODAY = LocalDate.of(2024, 3, 1);

    public static void main(String[] args) {
        searchesTitles();
        lendsOnlyWhatIsOnTheShelf();
        renewsTwice();
        addsUpLateFees();
    }

    private static Library sample() {
        Library library = new Library();
        library.addBook(new Book("111", "Emma", "Jane Austen", 1815), 2);
        library.addBook(new Book("222", "Dracula", "Bram Stoker", 1897), 1);
        library.register("ann");
        library.register("bob");
        return library;
    }

    private static void searchesTitles() {
        Check.equal("books matching DRAC", 1, sample().search("DRAC").size());
    }

    private static void lendsOnlyWhatIsOnTheShelf() {
        Library library = sample();
        Check.equal("due date", TODAY.plusDays(21), library.checkOut("222", "ann", TODAY).due());
        Check.equal("copies of Emma", 2, library.availableCopies("111"));
        Check.fails("no copy left", IllegalStateException.class, () -> library.checkOut("222", "bob", TODAY));
    }

    private static void renewsTwice() {
        Library library = sample();
        library.checkOut("111", "ann", TODAY, 7);
        library.renew("111", "ann");
        Check.equal("second renewal", TODAY.plusDays(49), library.renew("111", "ann"));
        Check.fails("third renewal", IllegalStateException.class, () -> library.renew("111", "ann"));
    }

    private static void addsUpLateFees() {
        Library library = sample();
        library.checkOut("111", "ann", TODAY, 7);
        library.checkOut("222", "ann", TODAY, 10);
        Check.equal("overdue loans", 1, library.overdueLoans(TODAY.plusDays(10)).size());
        library.checkIn("111", "ann", TODAY.plusDays(14));
        library.checkIn("222", "ann", TODAY.plusDays(14));
        Check.equal("balance after two late returns", 175, library.balanceOf("ann"));
    }
}
