"""Just enough of a browser for the console: a cookie, links and forms, over real HTTP."""

from html.parser import HTMLParser
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from tests.api.calls import grant, seconds
from tests.support.api import Api, order, sale

UNIT = 1_000_000


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.headers = response.status, response.headers
        self.html = response.read().decode()
        self.elements, self.links, self.fields, self.rows, self._words = [], [], {}, [], []
        self._row = []
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        self.elements.append((tag, attributes))
        if tag == "a":
            self.links.append(attributes["href"])
        elif tag == "input" and attributes["name"] != "q":
            self.fields[attributes["name"]] = attributes.get("value", "")
        elif tag == "tr":
            self._row = []
        elif tag == "td":
            self._row.append(len(self._words))
        if tag in ("dd", "dt", "td", "small", "span"):
            self._words.append(" ")

    def handle_endtag(self, tag):
        if tag == "tr" and self._row:
            cells = zip(self._row, [*self._row[1:], None], strict=True)
            self.rows.append([" ".join("".join(self._words[a:b]).split()) for a, b in cells])

    def handle_data(self, data):
        self._words.append(data)

    def link(self, part):
        return next(link for link in self.links if part in link).partition("#")[0]


class Browser:
    def __init__(self, address, token=None):
        self.address, self.cookies = address, {}
        if token:
            assert self.post("/sign-in", {"token": token}).status == 303

    def get(self, path, **query):
        return self._send("GET", f"{path}?{urlencode(query)}" if query else path)

    def post(self, path, fields, headers=None):
        return self._send("POST", path, urlencode(fields), headers)

    def submit(self, path, **typed):
        """Opens the form, fills it in and sends it."""
        return self.post(path, self.get(path).fields | typed)

    def _send(self, method, path, body=None, headers=None):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        connection = HTTPConnection(self.address, timeout=60)
        try:
            connection.request(method, path, body, {"cookie": cookie} | (headers or {}))
            page = Page(connection.getresponse())
        finally:
            connection.close()
        for name, morsel in SimpleCookie(page.headers.get("set-cookie", "")).items():
            self.cookies[name] = morsel.coded_value
        return page


def staff_token(studio, role="SUPPORT", label="agent-7", **more):
    limit = {"daily_limit_micros": {"GEM": 100 * UNIT}} if role == "SUPPORT" else {}
    return studio.CreateToken(role=f"ROLE_{role}", label=label, **limit, **more)


def furnish(studio, name=str):
    """Gives the player ann something in every section. `name` makes each id and text.

    Returns the address of every page that then has something to show.
    """
    ann, cy, scope, sku = name("ann"), name("cy"), name("arena"), name("hat")
    offer = {"sku": sku, "currency": "GEM", "price_micros": 10 * UNIT, "stock": 9}
    offer |= {"grants": [{"item_id": sku, "count": 2}], "scope_prefix": scope}
    offer |= {"shares": [{"seller_id": cy, "basis_points": 10_000}]}
    studio.PutCatalogue(items=[{"item_id": sku, "kind": "ITEM_KIND_CONSUMABLE"}], offers=[offer])
    wallet = {"owner_id": ann, "currency": "GEM"}
    paid = {"price": {"currency": "USD", "amount_micros": UNIT}, "source": name("store")}
    studio.TopUp(top_up_id=name("receipt"), **wallet, amount_micros=1_000 * UNIT, **paid)
    studio.SetSpendingLimit(**wallet, limit={"cap_micros": 900 * UNIT, "period": "PERIOD_MONTH"})
    studio.GrantAllowances(allowances=[grant(ann, 500 * UNIT, scope=scope, platform=name("pc"))])
    made = studio.CreateToken(role="ROLE_GAME_SERVER", scope=scope, label=name("eu-1"))
    host = Api(studio.channel, made.token)
    bought = sale(name("o"), ann, 10 * UNIT, sku=sku, metadata={name("k"): name("v")})
    session_id = host.Record(sale=bought).confirmation.session_id
    host.Settle()
    held = host.Hold(sale=sale(name("entry"), ann, 5 * UNIT)).confirmation
    studio.Subscribe(sale=sale(name("club"), ann, 3 * UNIT, cy), period=seconds(3_600))
    agent = staff_token(studio, label=name("agent-1"))
    Api(studio.channel, agent.token).Refund(
        refund_id=name("r"), order=order(name("o"), ann), amount_micros=UNIT, note=name("why")
    )

    def at(path, **query):
        return f"{path}?{urlencode(query)}"

    return [
        *("/", "/?range=month", "/servers", "/catalogue", "/actions"),
        *(at(path, id=ann) for path in ("/player", "/goodwill", "/freeze", "/unfreeze", "/remove")),
        *(at("/order", buyer=ann, id=name(each)) for each in ("o", "entry", "club")),
        *(at("/token", id=each.token_id) for each in (made, agent)),
        at("/player", id=cy),
        at("/refund", buyer=ann, id=name("o")),
        at("/release", buyer=ann, id=name("entry")),
        at("/cancel", buyer=ann, id=name("club")),
        at("/server", id=scope),
        at("/undo", scope=scope),
        at("/session", id=session_id),
        at("/transaction", id=held.transaction_id),
        at("/search", q=name("nothing")),
    ]
