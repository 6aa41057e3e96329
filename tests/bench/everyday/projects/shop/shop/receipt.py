"""Receipts as plain text."""

from shop.catalog import find_product


def format_money(cents):
    return f"${cents // 100}.{cents % 100:02d}"


def render(cart):
    lines = []
    for sku, quantity in cart.items.items():
        product = find_product(sku)
        lines.append(f"{quantity} x {product.name}: {format_money(product.price * quantity)}")
    lines.append(f"Total: {format_money(cart.total())}")
    return "\n".join(lines)
