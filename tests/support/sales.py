"""Sales for the rules, written as the API's message has them."""

from ledger_core.rules.sales import Sale, SaleTerms


def sale_of(order_id, buyer_id, currency, micros, shares=(), **terms):
    return Sale(order_id, buyer_id, micros, SaleTerms(currency, shares, **terms))
