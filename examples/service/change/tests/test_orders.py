from verifygate import proofs


def test_should_list_the_price_of_each_order(shop):
    assert shop.open(items=2, ordered=True).client.get("/orders").json() == {"1": 10, "2": 20}


def test_should_take_one_from_the_stock_when_an_item_is_ordered(shop):
    assert shop.open(items=2, stock=3).client.post("/items/2/orders").status_code == 201
    assert (shop.client.get("/items/2/stock").json(), shop.client.get("/orders").json()) == (2, {"1": 20})


def test_should_refuse_the_order_when_the_last_item_is_gone(shop):
    shop.open(stock=1)
    assert [shop.client.post("/items/1/orders").status_code for _ in range(2)] == [201, 409]


def test_should_charge_the_price_and_mark_the_order_when_it_is_paid(shop):
    shop.open(ordered=True).client.post("/orders/1/pay").raise_for_status()
    assert ([*shop.charges.values()], shop.count("orders where paid")) == ([10], 1)


def test_should_list_any_number_of_orders_with_the_same_queries(shop):
    proofs.round_trips(lambda shop: shop.client.get("/orders"), inputs=lambda n: shop.open(items=n, ordered=True))


def test_should_charge_once_when_any_step_fails_and_the_customer_tries_again(shop):
    proofs.failpoints(
        lambda shop: shop.client.post("/orders/1/pay").raise_for_status(),
        setup=lambda: shop.open(ordered=True),
        effects=lambda shop: {"charges": len(shop.charges), "paid orders": shop.count("orders where paid")},
        remains=lambda shop, point: proofs.Remains(shop.count("orders where paid"), len(shop.charges)),
    )


def test_should_sell_the_last_item_once_when_a_hundred_order_it_at_once(shop):
    proofs.race(
        lambda shop, client: shop.client.post("/items/1/orders"),
        setup=lambda: shop.open(stock=1),
        effects=lambda shop: {"orders": shop.count("orders")},
    )
