"""The products on sale."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    price: int
    category: str


PRODUCTS = [
    Product("PEN", "Ballpoint pen", 150, "writing"),
    Product("INK", "Ink bottle", 875, "writing"),
    Product("PAD", "Sketch pad", 1200, "paper"),
    Product("LAMP", "Desk lamp", 3450, "desk"),
]


def find_product(sku):
    for product in PRODUCTS:
        if product.sku == sku.upper():
            return product
    raise LookupError(f"unknown product: {sku}")
