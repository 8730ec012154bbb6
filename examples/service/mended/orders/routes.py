from fastapi import APIRouter, HTTPException
from orders.dependencies import Database, Provider
from orders.tables import Item, Order
from sqlalchemy import select
from sqlalchemy.orm import joinedload

router = APIRouter()


@router.get("/items/{item_id}/stock")
def stock(item_id: int, db: Database) -> int:
    return db.get_one(Item, item_id).stock


@router.get("/orders", summary="The price of each order")
def prices(db: Database) -> dict[int, int]:
    orders = db.scalars(select(Order).options(joinedload(Order.item)))
    return {order.id: order.item.price for order in orders}


@router.post("/items/{item_id}/orders", status_code=201, summary="Order one of an item")
def place(item_id: int, db: Database) -> None:
    item = db.scalars(select(Item).where(Item.id == item_id).with_for_update()).one()
    if item.stock < 1:
        raise HTTPException(409)
    item.stock -= 1
    db.add(Order(item=item))
    db.commit()


@router.post("/orders/{order_id}/pay", summary="Charge for an order")
def pay(order_id: int, db: Database, provider: Provider) -> None:
    order = db.get_one(Order, order_id)
    provider.charge(order.item.price, key=f"order-{order.id}")
    order.paid = True
    db.commit()
