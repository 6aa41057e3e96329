"""Events, the journal, and the state that they add up to. It may import any folder of `support` but `console`."""

from support import released

released.keep(__name__)
