from fastapi import APIRouter

from orders.dependencies import Database
from orders.tables import Item

router = APIRouter()


@router.get("/items/{item_id}/stock")
def stock(item_id: int, db: Database) -> int:
    return db.get_one(Item, item_id).stock
