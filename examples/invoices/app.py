"""Invoices whose PDFs live in Attaché, through a tracked column and plain SQLAlchemy.

Run it beside `attache serve --database "$DATABASE_URL"`:

    pip install sqlalchemy 'psycopg[binary]'
    ATTACHE_URL=http://127.0.0.1:7070 ATTACHE_KEY=... DATABASE_URL=postgres://... python app.py
"""

import json
import os
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen
from uuid import UUID

from sqlalchemy import ARRAY, Engine, ForeignKey, Uuid, cast, create_engine, delete, func, make_url, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[int] = mapped_column(primary_key=True)


class Invoice(Base):
    __tablename__ = "invoices"
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id", ondelete="CASCADE"))
    org: Mapped[str]
    pdf: Mapped[UUID | None]
    scans: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid), default=list)

    def edit_scans(self, wanted: list[UUID]) -> None:
        """Assigning the list would remove any file that someone else has added since this row was read."""
        seen, new = (cast(ids, ARRAY(Uuid)) for ids in (self.scans, wanted))
        self.scans = func.attache.merge_files(Invoice.scans, seen, new)


def migrate(engine: Engine) -> None:
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        connection.execute(text("SELECT attache.track('invoices', 'pdf', tenant_column => 'org')"))
        connection.execute(text("SELECT attache.track('invoices', 'scans', tenant_column => 'org')"))


def call(org: str, path: str, body: bytes | None = None) -> bytes:
    url = f"{os.environ['ATTACHE_URL']}/v1/tenants/{quote(org, safe='')}/{path}"
    with urlopen(Request(url, body, {"Authorization": f"Bearer {os.environ['ATTACHE_KEY']}"})) as answer:
        content: bytes = answer.read()
    return content


def prepare(org: str, name: str, content: bytes, field: str = "pdf") -> UUID:
    """Stores the bytes. If the id never reaches a committed row, Attaché removes them again."""
    query = urlencode({"type": "invoices", "field": field, "name": name})
    return UUID(json.loads(call(org, f"prepared?{query}", content))["id"])


def show(step: str, org: str, numbers: list[int]) -> None:
    def pdf_of(number: int) -> str:
        try:
            return call(org, f"records/invoices/{number}/fields/pdf/content").decode()
        except HTTPError as error:
            if error.code != 404:
                raise
            return "nothing"

    print(f"{step}: {', '.join(map(pdf_of, numbers))}")


def main() -> None:
    engine = create_engine(make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+psycopg"))
    migrate(engine)
    with Session(engine) as session:
        customer = Customer()
        session.add(customer)
        session.flush()
        first, second = (
            Invoice(customer_id=customer.id, org="acme", pdf=prepare("acme", f"{month}.pdf", month.encode()))
            for month in ("March", "April")
        )
        session.add_all([first, second])
        session.commit()
        numbers = [first.id, second.id]
        show("committed", "acme", numbers)

        first.pdf = prepare("acme", "draft.pdf", b"Draft")
        session.flush()
        session.rollback()
        show("rolled back", "acme", numbers)

        first.pdf, second.pdf = second.pdf, first.pdf
        session.commit()
        show("swapped", "acme", numbers)

        stale = first.scans
        with Session(engine) as other, other.begin():
            other.get_one(Invoice, first.id).edit_scans([prepare("acme", "front.txt", b"Front", "scans")])
        first.edit_scans([*stale, prepare("acme", "back.txt", b"Back", "scans")])
        session.commit()
        scans = json.loads(call("acme", f"records/invoices/{first.id}"))["fields"]["scans"]["files"]
        print("two writers:", ", ".join(scan["name"] for scan in scans))

        session.execute(delete(Customer).where(Customer.id == customer.id))
        session.commit()
        show("cascaded", "acme", numbers)


if __name__ == "__main__":
    main()
