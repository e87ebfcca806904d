"""Tenants, their settings and currencies, and their tokens."""
