"""Loopback proxies that count what a server asks of its database and its store."""
