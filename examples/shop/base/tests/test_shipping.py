from shop.shipping import shipping


def test_should_cost_five_when_the_order_is_small():
    assert shipping(1) == 5
