# The sample projects have tests of their own, which run only in a copy.
collect_ignore_glob = ["projects/*"]
