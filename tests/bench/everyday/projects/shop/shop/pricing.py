"""Discounts and shipping."""

COUPONS = {"WELCOME": 10, "STUDENT": 15}
SHIPPING_FEE = 495
FREE_SHIPPING_FROM = 6500


def apply_coupon(amount, code):
    if code is None:
        return amount
    if code not in COUPONS:
        raise ValueError(f"unknown coupon: {code}")
    return amount - amount * COUPONS[code] // 100


def shipping_cost(amount):
    if amount == 0 or amount >= FREE_SHIPPING_FROM:
        return 0
    return SHIPPING_FEE
