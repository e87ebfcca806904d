"""How the model refuses. Its checks come in the order of the reasons' numbers."""


class Refusal(Exception):
    pass


def refuse_if(condition, reason):
    if condition:
        raise Refusal(reason)
