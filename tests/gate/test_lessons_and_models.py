"""Claims that come from a project's lessons, from calls to a language model, and from an endpoint's request."""

from shop import START, WEAK

LESSONS = {"verifygate.toml": 'rules = "RULES.md"'}
RULE = "- Shipping in `src/shop/shipping.py` is free for large orders: `{}`\r\n"


def test_should_need_the_rules_test_even_when_the_change_drops_the_rule(repo):
    rules = RULE.format("test_should_be_free_when_the_order_is_large") + RULE.format("test_should_ship_abroad")
    repo.change({**START, **LESSONS, "RULES.md": b"\xef\xbb\xbf" + rules.encode()}, {**WEAK, "RULES.md": "# None\n"})

    run = repo.check("--only", "ledger,checklist")

    assert (run.rows("claim", "is_large"), run.rows("claim", "abroad")) == ({"tested"}, {"missing"})
    assert run.item("claims") == "fail"


def test_should_name_the_setting_when_the_file_of_rules_is_missing(repo):
    run = repo.change({**START, **LESSONS}, WEAK).check()
    assert (run.exit, "`rules` names RULES.md" in run.stderr) == (2, True)


def test_should_choose_hardening_for_that_function_alone_when_it_sends_data_to_a_model(repo):
    code = """
        def title(text):
            return text.title()

        def summary(client, text):
            return client.messages.create(model="small", messages=[text])
    """
    run = repo.change(START, {"src/shop/reviews.py": code}).check("--only", "ledger,checklist")

    assert (run.report["mode"], [one["line"] for one in run.report["hardened"]]) == ("hardening", [4])
    assert "A call to a language model chose the hardening mode" in run.output
    assert len([row for row in run.report["ledger"] if row["kind"] == "claim"]) == 6


def test_should_ask_only_for_values_that_a_request_can_bring_when_the_function_is_an_endpoint(repo):
    code = """
        from fastapi import Depends, FastAPI
        from pydantic import BaseModel, Field

        class Offer(BaseModel):
            percent: int = Field(le=50)
            note: str = ""

        app = FastAPI()

        @app.post("/{item}")
        def price(item: int, offer: Offer, user: str = Depends(lambda: "Ada")):
            return item * offer.percent * len(user)
    """
    test = """
        from fastapi.testclient import TestClient
        from shop.api import app

        def test_should_price():
            assert TestClient(app).post("/%d", json={"percent": %d}).json() == %d
    """
    repo.change(START, {"src/shop/api.py": code, "tests/test_api.py": test % (2, 10, 60)})
    (lacking,) = repo.check("--only", "ledger,checklist").found("inputs-missing")
    repo.write({"tests/test_edges.py": test % (2**40, 0, 0)})

    assert lacking["message"].endswith("`item`: largest; `offer.percent`: empty.")
    assert repo.check("--only", "ledger,checklist").found("inputs-missing") == []
