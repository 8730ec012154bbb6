def test_should_give_each_order_its_own_key_when_two_are_paid(shop):
    shop.open(items=2, ordered=True)
    for order in (1, 2):
        shop.client.post(f"/orders/{order}/pay")
    assert shop.charges == {"order-1": 10, "order-2": 20}
