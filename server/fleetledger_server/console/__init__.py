"""The web console for support staff, rendered on the server.

It has no rules of its own. A page is a function of a `Visit`, whose calls pass the API's edge with
the token that its user signed in with, and it shows a button only if that role may make the call.
"""
