"""Orders, kept in SQLite."""

import sqlite3
from contextlib import closing

DATABASE = "var/orders.db"


def query(sql, *values):
    with closing(sqlite3.connect(DATABASE)) as database, database:
        return database.execute(sql, values).fetchall()


def create():
    query("create table orders (name text, card text, note text)")


def add(name, card, note):
    query("insert into orders values (?, ?, ?)", name, card[-4:], note)
    return f"order taken, card ending {card[-4:]}"


def latest():
    return query("select name, card, note from orders order by rowid desc limit 1")
