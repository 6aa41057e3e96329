"""Requests to models and their replies: services, faults, schemas. It imports only the base."""
