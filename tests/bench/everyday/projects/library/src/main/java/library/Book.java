package library;

/** A title in the catalogue. The library may own several copies of it. */
public record Book(String isbn, String title, String author, int year) {
    /** The book as it appears on lists and notices. */
    public String label() {
        return title + " (" + author + ", " + year + ")";
    }
}
