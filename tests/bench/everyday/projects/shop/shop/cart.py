"""A customer's basket."""

from shop.catalog import find_product
from shop.pricing import apply_coupon, shipping_cost


class Cart:
    def __init__(self, coupon=None):
        self.items = {}
        self.coupon = coupon

    def add(self, sku, quantity=1):
        product = find_product(sku)
        self.items[product.sku] = self.items.get(product.sku, 0) + quantity

    def subtotal(self):
        return sum(find_product(sku).price * quantity for sku, quantity in self.items.items())

    def total(self):
        discounted = apply_coupon(self.subtotal(), self.coupon)
        return discounted + shipping_cost(discounted)
