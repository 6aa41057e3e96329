import pytest

from shop.cart import Cart
from shop.catalog import find_product
from shop.pricing import apply_coupon, shipping_cost
from shop.receipt import format_money, render


def test_lookup_ignores_case():
    assert find_product("pen").price == 150


def test_adding_twice_accumulates():
    cart = Cart()
    cart.add("PEN", 2)
    cart.add("PEN")
    assert cart.subtotal() == 450


def test_coupons():
    assert apply_coupon(1000, "WELCOME") == 900
    with pytest.raises(ValueError):
        apply_coupon(1000, "NOPE")


def test_shipping():
    assert shipping_cost(1000) == 495
    assert shipping_cost(6500) == 0


def test_money():
    assert format_money(1205) == "$12.05"


def test_receipt():
    cart = Cart()
    cart.add("PAD", 2)
    assert "2 x Sketch pad: $24.00" in render(cart)
    assert "Total: $28.95" in render(cart)
