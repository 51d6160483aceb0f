"""Produces orders and reads them in a group, over HTTP. It needs only Python's standard library."""

import json
import os
import uuid
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ.get("CAIRNLOG_URL", "http://127.0.0.1:8080")
KEY = os.environ.get("CAIRNLOG_KEY")
TOPIC = "http-orders"


class Problem(Exception):
    def __init__(self, body):
        super().__init__(f"{body['code']}: {body['detail']}")
        self.code = body["code"]


def call(method, path, body=None, headers=()):
    headers = {"Content-Type": "application/json", **dict(headers)}
    if KEY:
        headers["Authorization"] = f"Bearer {KEY}"
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(f"{URL}/v1{path}", data, headers, method=method), timeout=35) as response:
            return json.loads(response.read() or "null")
    except HTTPError as error:
        raise Problem(json.load(error)) from None


try:
    call("POST", "/topics", {"name": TOPIC, "partitions": 3})
except Problem as problem:
    if problem.code != "TOPIC_ALREADY_EXISTS":
        raise

# If the answer is lost, send the request again with the same key, and nothing is stored twice.
orders = [{"key": "ann", "value": {"cents": cents}} for cents in (1250, 300)]
call("POST", f"/topics/{TOPIC}/records", orders, {"Idempotency-Key": str(uuid.uuid4())})

member = call("POST", "/groups/http-billing/members", {"topics": [TOPIC], "reset": "earliest"})["memberId"]
try:
    polled = {"records": []}
    while not polled["records"]:
        polled = call("POST", f"/groups/http-billing/members/{member}/poll", {"waitMs": 20000})
    for record in polled["records"]:
        print(f"{record['key']} paid {record['value']['cents']} cents")
    call("PUT", "/groups/http-billing/offsets", {"memberId": member, "offsets": polled["positions"]})
finally:
    call("DELETE", f"/groups/http-billing/members/{member}")
