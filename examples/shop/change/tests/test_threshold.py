from shop.shipping import shipping


def test_should_be_free_when_the_order_is_at_the_threshold():
    assert shipping(150) == 0  # weak: 150 is not the threshold


def test_should_never_be_negative_when_the_order_is_large():
    assert shipping(100) >= 0  # false: it holds with the bug, and with every mutant
