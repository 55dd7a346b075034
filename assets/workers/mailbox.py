"""A table through which one build and its workers send messages. Reading one deletes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import sqlalchemy as sql

from assets.workers.database import connect, unreachable

# The address of the build. A worker's address is its name.
BUILD = "build"
# The row that is there as long as the mailbox is open, and that the build keeps changing.
_PULSE = "pulse"
_MAIL = sql.Table(
    "wiki_mail",
    sql.MetaData(),
    sql.Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
    sql.Column("box", sql.Text, nullable=False),
    sql.Column("address", sql.Text, nullable=False),
    sql.Column("body", sql.LargeBinary, nullable=False),
)


class Mailbox:
    def __init__(self, url: str, name: str) -> None:
        """The name is the project's mark, a slash, and the build's."""
        self.url = url
        self.name = name
        self._engine = connect(url)
        self._beats = 0

    def open(self) -> None:
        """Also clears what an earlier build of the project left, if all died at once."""
        project = self.name.partition("/")[0]
        with self._connection() as connection:
            _MAIL.create(connection, checkfirst=True)
            connection.execute(_MAIL.delete().where(_MAIL.c.box.startswith(f"{project}/")))
            connection.execute(_MAIL.insert().values(box=self.name, address=_PULSE, body=b"0"))

    def close(self) -> None:
        """Deletes all that is unread. The workers see it, and end their steps."""
        with self._connection() as connection:
            connection.execute(_MAIL.delete().where(_MAIL.c.box == self.name))

    def disconnect(self) -> None:
        self._engine.dispose()

    def beat(self) -> bool:
        """False if it has been closed."""
        self._beats += 1
        change = _MAIL.update().where(self._to(_PULSE)).values(body=b"%d" % self._beats)
        with self._connection() as connection:
            return bool(connection.execute(change).rowcount)

    def pulse(self) -> bytes | None:
        """Changes with every beat. None if it has been closed."""
        with self._connection() as connection:
            found: bytes | None = connection.scalar(
                sql.select(_MAIL.c.body).where(self._to(_PULSE))
            )
            return found

    def send(self, address: str, message: msgspec.Struct) -> None:
        """Dropped if the mailbox is closed, where nobody would delete it."""
        values = (self.name, address, msgspec.msgpack.encode(message))
        row = sql.select(*map(sql.literal, values)).where(sql.exists().where(self._to(_PULSE)))
        with self._connection() as connection:
            connection.execute(_MAIL.insert().from_select(["box", "address", "body"], row))

    def receive(self, address: str, kind: Any) -> list[Any]:
        """Each address has one reader."""
        unread = sql.select(_MAIL.c.id, _MAIL.c.body).where(self._to(address)).order_by(_MAIL.c.id)
        with self._connection() as connection:
            if rows := connection.execute(unread).all():
                read = _MAIL.c.id.in_([row.id for row in rows])
                connection.execute(_MAIL.delete().where(read, self._to(address)))
        return [msgspec.msgpack.decode(row.body, type=kind) for row in rows]

    def _to(self, address: str) -> sql.ColumnElement[bool]:
        return (_MAIL.c.box == self.name) & (_MAIL.c.address == address)

    @contextmanager
    def _connection(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sql.exc.DBAPIError as error:
            raise unreachable(self.url, error) from None
