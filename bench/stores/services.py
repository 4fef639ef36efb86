"""Room for a deployment on the PostgreSQL that scripts/with-services provides."""

import os
import time

import psycopg


def new_database() -> str:
    """Its URL."""
    server, name = os.environ["ATTACHE_TEST_POSTGRES"], f"bench{time.time_ns()}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}".encode())
    return f"{server}/{name}"
