def hops(edges, source, target):
    """The fewest edges from source to target, or None."""
    waiting, seen = [(source, 0)], {source}
    while waiting:
        node, distance = waiting.pop(0)
        if node == target:
            return distance
        for neighbour in edges.get(node, []):
            if neighbour not in seen:
                seen.add(neighbour)
                waiting.append((neighbour, distance + 1))
    return None
