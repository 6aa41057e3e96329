"""What a small model needs in Go, Rust, Java and C. Nothing here makes a request or writes."""

SUFFIXES = (".go", ".rs", ".java", ".c", ".h")
