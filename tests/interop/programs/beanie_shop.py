"""A shop on Beanie: links, revisions, views, bulk writes and a transaction, under asyncio."""

import asyncio
import sys
from typing import Annotated

from beanie import BulkWriter, Document, Indexed, Link, View, WriteRules, init_beanie
from beanie.exceptions import RevisionIdWasChanged
from beanie.operators import ElemMatch, In, Inc, Push, RegEx, Set
from pydantic import BaseModel
from pymongo import AsyncMongoClient
from pymongo.errors import DuplicateKeyError


class Review(BaseModel):
    stars: int


class Product(Document):
    name: Annotated[str, Indexed(unique=True)]
    kind: str
    price: float
    stock: int = 5
    reviews: list[Review] = []

    class Settings:
        use_revision = True
        use_state_management = True


class Customer(Document):
    name: str


class Order(Document):
    customer: Link[Customer]
    products: list[Link[Product]]


class Shelf(View):
    kind: str
    worth: float

    class Settings:
        source = Product
        pipeline = [
            {"$group": {"_id": "$kind", "worth": {"$sum": {"$multiply": ["$price", "$stock"]}}}},
            {"$project": {"kind": "$_id", "worth": 1}},
        ]


async def show(query):
    print([(product.name, product.price, product.stock) async for product in query])


async def fill_catalogue():
    rows = [("Sencha", "tea", 6.5), ("Assam", "tea", 4.25), ("Kettle", "tool", 30)]
    await Product.insert_many([Product(name=n, kind=k, price=p) for n, k, p in rows])
    try:
        await Product(name="Assam", kind="tea", price=1).insert()
    except DuplicateKeyError as error:
        print("refused", error.details)
    async with BulkWriter() as writer:
        await Product.find(Product.kind == "tea").update(Inc({"price": 1}), bulk_writer=writer)
        await Product.find_one(Product.name == "Sencha").update(
            Push({Product.reviews: Review(stars=5)}), bulk_writer=writer
        )
    await Product.find_one(Product.name == "Cup").upsert(
        Set({Product.price: 3}), on_insert=Product(name="Cup", kind="tool", price=2)
    )


async def edit_twice():
    first, second = [await Product.find_one(Product.name == "Kettle") for _ in range(2)]
    first.price, second.price = 28, 35
    await first.save_changes()
    try:
        await second.save_changes()
    except RevisionIdWasChanged:
        print("the second edit is stale")


async def order(client, customer, names, commit):
    async with client.start_session() as session, await session.start_transaction():
        wanted = Product.find(In(Product.name, names), session=session)
        new = Order(customer=Customer(name=customer), products=await wanted.to_list())
        await new.insert(link_rule=WriteRules.WRITE, session=session)
        await wanted.update(Inc({Product.stock: -1}), session=session)
        if not commit:
            await session.abort_transaction()


async def main(uri):
    async with AsyncMongoClient(uri) as client:
        await init_beanie(client.shop, document_models=[Product, Customer, Order, Shelf])
        await fill_catalogue()
        await edit_twice()
        await order(client, "Ada", ["Sencha", "Kettle"], commit=True)
        await order(client, "Bob", ["Assam"], commit=False)
        async for placed in Order.find(Order.customer.name == "Ada", fetch_links=True):
            print(placed.customer.name, sorted(product.name for product in placed.products))
        print(await Order.count(), await Customer.count(), await Product.find().avg(Product.price))
        await show(Product.find().sort(-Product.price).skip(1).limit(2))
        await show(Product.find(RegEx(Product.name, "^[a-k]", "i")).sort(Product.name))
        await show(Product.find(ElemMatch(Product.reviews, stars={"$gte": 4})))
        print(await Shelf.find().sort("kind").to_list())


asyncio.run(main(sys.argv[1]))
