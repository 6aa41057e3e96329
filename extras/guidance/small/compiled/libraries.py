"""The common names of each language's standard library, and what must be imported for them."""


def _by_name(members: dict[str, str]) -> dict[str, str]:
    return {name: source for source, names in members.items() for name in names.split()}


# Not `log`, `path` or `url`, which may be a variable of another file of the package.
GO_PACKAGES = """
    bufio bytes context encoding/json errors fmt io maps math os path/filepath reflect regexp slices sort strconv
    strings sync testing time unicode unicode/utf8
"""
# The first parts of the standard library's paths. A project's own package can have a name that its path does not show.
GO_ROOTS = """
    archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt go
    hash html image index io iter log maps math mime net os path reflect regexp runtime slices sort strconv strings sync
    syscall testing text time unicode unique unsafe
"""
GO = {package.rpartition("/")[2]: package for package in GO_PACKAGES.split()}
JAVA = _by_name(
    {
        "java.io": "IOException UncheckedIOException",
        "java.math": "BigDecimal BigInteger RoundingMode",
        "java.nio.file": "Files Path",
        "java.time": "DayOfWeek Duration Instant LocalDate LocalDateTime",
        "java.time.format": "DateTimeFormatter",
        "java.time.temporal": "ChronoUnit",
        "java.util": """ArrayDeque ArrayList Arrays Collection Collections Comparator Deque HashMap HashSet Iterator
            LinkedHashMap LinkedHashSet LinkedList List Locale Map NoSuchElementException Objects Optional PriorityQueue
            Queue Set SortedMap SortedSet StringJoiner TreeMap TreeSet UUID""",
        "java.util.function": "Consumer Function Predicate Supplier",
        "java.util.regex": "Matcher Pattern",
        "java.util.stream": "Collectors IntStream Stream",
    }
)
RUST = _by_name(
    {
        "std::cmp": "Reverse",
        "std::collections": "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque",
        "std::str": "FromStr",
    }
)
C = _by_name(
    {
        "assert.h": "assert",
        "ctype.h": "isalnum isalpha isdigit islower isspace isupper tolower toupper",
        "errno.h": "errno EINVAL ENOMEM ERANGE",
        "limits.h": "INT_MAX INT_MIN LONG_MAX LONG_MIN UINT_MAX",
        "math.h": "ceil fabs floor fmax fmin fmod isnan lround pow round sqrt INFINITY NAN",
        "stdio.h": "fclose fgets fopen fprintf fputs printf puts snprintf sprintf sscanf stderr stdout FILE",
        "stdlib.h": "abs atoi calloc exit free labs malloc qsort realloc strtod strtol",
        "string.h": "memcmp memcpy memmove memset strcat strchr strcmp strcpy strlen strncmp strncpy strstr",
    }
)
