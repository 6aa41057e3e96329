"""A basket, prices and receipts."""
