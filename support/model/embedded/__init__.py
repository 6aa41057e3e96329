"""The model that runs in this process, on llama.cpp. It may import the base and the rest of `model`."""
