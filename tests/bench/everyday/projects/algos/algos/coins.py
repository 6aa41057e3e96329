def ways(coins, amount):
    """In how many ways the coins add up to the amount. Their order does not count."""
    table = [1] + [0] * amount
    for coin in coins:
        for value in range(coin, amount + 1):
            table[value] += table[value - coin]
    return table[amount]
