"""Celery with MongoDB as its result backend and its broker, and a worker on a thread."""

import sys

from celery import Celery, chain, group
from celery.contrib.testing.worker import start_worker
from celery.result import GroupResult

POLL = {"timeout": 60, "interval": 0.01}

uri = sys.argv[1].partition("?")[0].rstrip("/") + "/jobs"
app = Celery(broker=uri, backend=uri)
app.conf.update(result_extended=True, broker_transport_options={"polling_interval": 0.01})


@app.task(name="add")
def add(a, b):
    return a + b


@app.task(name="divide")
def divide(a, b):
    return a / b


with start_worker(app, perform_ping_check=False, loglevel="CRITICAL"):
    total = add.delay(2, 3)
    print(total.get(**POLL), total.state, total.name, total.args)
    failure = divide.delay(1, 0)
    print(repr(failure.get(propagate=False, **POLL)), failure.state)
    print(chain(add.s(1, 2), add.s(4), divide.s(2))().get(**POLL))
    doubles = group(add.s(n, n) for n in range(10))()
    doubles.save()
    print(doubles.get(**POLL), len(GroupResult.restore(doubles.id, app=app)))

results = app.backend.collection
print(results.count_documents({}), sorted(results.index_information()))
total.forget()
print(app.AsyncResult(total.id).state)
app.backend.expires = -60
app.backend.cleanup()
print(results.count_documents({}), app.backend.group_collection.count_documents({}))
