from fastapi import FastAPI
from sqlalchemy import Engine

from orders.gateway import Gateway
from orders.routes import router


def make_app(engine: Engine, gateway: Gateway) -> FastAPI:
    app = FastAPI()
    app.state.engine, app.state.gateway = engine, gateway
    app.include_router(router)
    return app
