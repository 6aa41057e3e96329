"""Move definitions to another Python module, with the imports that they need and those that lead to them."""
