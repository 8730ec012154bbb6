def test_should_give_the_stock_when_the_item_exists(shop):
    assert shop.open(stock=3).client.get("/items/1/stock").json() == 3
