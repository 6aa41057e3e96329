from settings import CURRENCY, FREE_SHIPPING_FROM, SHIPPING


def total(prices: list[int]) -> int:
    goods = sum(prices)
    return goods if goods >= FREE_SHIPPING_FROM else goods + SHIPPING


if __name__ == "__main__":
    print(total([12, 20]), CURRENCY)
