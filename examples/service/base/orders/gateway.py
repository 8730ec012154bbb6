import httpx2


class Gateway:
    """The payment provider. It makes one charge of all the requests that have the same key."""

    def __init__(self, client: httpx2.Client) -> None:
        self._client = client

    def charge(self, amount: int, key: str | None = None) -> None:
        headers = {"Idempotency-Key": key} if key else {}
        self._client.post("/charges", json={"amount": amount}, headers=headers).raise_for_status()
