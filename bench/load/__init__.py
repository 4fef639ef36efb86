"""Puts load on a store, and checks that its answers were right."""
